"""The parts of a `RuleSet`: its fields, and how it is applied, counted, printed, exported and stored."""
