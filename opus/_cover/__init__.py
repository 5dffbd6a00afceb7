"""The parts of CoverClassifier."""
