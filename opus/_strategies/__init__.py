"""The orders in which states are examined, and the pruning and compaction that they share."""
