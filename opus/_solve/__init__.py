"""From the arguments of a search to its result: options, limits, rounds and workers."""
