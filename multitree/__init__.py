"""Multi-trees: ensembles of decision trees that share their common parts (Estruch et al.)."""

from multitree.archetype import Archetype
from multitree.classifier import MultiTreeClassifier
from multitree.regressor import MultiTreeRegressor

__all__ = ["Archetype", "MultiTreeClassifier", "MultiTreeRegressor"]
