"""The parts of `opus.segments`."""
