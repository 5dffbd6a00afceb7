"""Exact rule search, and the Cover rule learner. The names in `__all__` are the public API."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opus import datasets
from opus._core.bitmatrix import BitMatrix
from opus._searcher import Searcher
from opus._util.version import __version__
from opus.changes import Cause, Changes, changes
from opus.conditions import Condition
from opus.objective import Objective
from opus.objectives import FBeta, MeanShift, MEstimate
from opus.result import SearchResult
from opus.rule_set import RuleSet
from opus.rules import Rule
from opus.search import search
from opus.segments import Segment, Segments, row_errors, segments

if TYPE_CHECKING:
    from opus.alerts import AlertClassifier
    from opus.boosting import RuleBoostClassifier, RuleBoostRegressor
    from opus.cover import CoverClassifier
    from opus.features import RuleFeatures
    from opus.modelfile import load
    from opus.readers import read_table
    from opus.readers.scans import scan

# Imported on first use, so that a search on arrays loads NumPy alone.
_LAZY = {
    "AlertClassifier": "opus.alerts",
    "CoverClassifier": "opus.cover",
    "RuleBoostClassifier": "opus.boosting",
    "RuleBoostRegressor": "opus.boosting",
    "RuleFeatures": "opus.features",
    "load": "opus.modelfile",
    "read_table": "opus.readers",
    "scan": "opus.readers.scans",
}

__all__ = [
    "AlertClassifier",
    "BitMatrix",
    "Cause",
    "Changes",
    "Condition",
    "CoverClassifier",
    "FBeta",
    "MEstimate",
    "MeanShift",
    "Objective",
    "Rule",
    "RuleBoostClassifier",
    "RuleBoostRegressor",
    "RuleFeatures",
    "RuleSet",
    "SearchResult",
    "Searcher",
    "Segment",
    "Segments",
    "__version__",
    "changes",
    "datasets",
    "get_include",
    "load",
    "read_table",
    "row_errors",
    "scan",
    "search",
    "segments",
]


def get_include() -> str:
    """The folder to put on Cython's include path, so that `cimport opus.api` finds its declarations."""
    return str(Path(__file__).resolve().parent.parent)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'opus' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return __all__
