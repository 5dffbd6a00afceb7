"""From the arguments of a search to its outcome: options, limits, rounds and workers."""
