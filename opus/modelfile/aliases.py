"""The private names in the pickles of the first two releases, which `pickle` asks for before our code runs.

Each is served only where today's source lacks it, and nothing is imported until a pickle asks.
"""

import pkgutil
import sys
from collections import namedtuple
from collections.abc import Iterator
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class Holder:
    """Stands for an object of a class that is gone. It keeps its arguments and state for the migration."""

    arguments: tuple[Any, ...]

    def __new__(cls, *arguments: Any) -> "Holder":
        self = super().__new__(cls)
        self.arguments = arguments
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter(self.arguments)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state if isinstance(state, dict) else {"state": state})


Group = namedtuple("Group", "value n_rows estimate")
Without = namedtuple("Without", "size estimate")

# By module and name: a class, or today's name.
_ALIASES: dict[str, dict[str, Any]] = {
    "multitree._structure": {"from_arrays": Holder},
    "multitree._suspended": {"Suspended": Holder},
    "multitree.growth": {"Growth": Holder},
    "multitree.model": {"Model": Holder, "MeanModel": Holder},
    "opus._bitmatrix": {"BitMatrix": "opus:BitMatrix"},
    "opus._boosting.model": {"RuleSum": Holder, "Slope": Holder},
    "opus._cover.model": {"RuleList": Holder},
    "opus._segments.figures": {
        "Segment": "opus:Segment",
        "Group": Group,
        "Without": Without,
        "Method": Holder,
    },
    "opus._searcher": {
        "Findings": "opus._searcher:SearcherResult",
        "__pyx_unpickle_Findings": "opus._searcher:__pyx_unpickle_SearcherResult",
    },
    "opus._segments.found": {"Segments": "opus:Segments"},
    "opus._segments.question": {"Question": Holder},
    "opus._segments.settings": {"Settings": Holder},
    "opus.data.schema": dict.fromkeys(
        ("Schema", "NominalColumn", "NumericColumn", "OrderedColumn", "TimeColumn"), Holder
    ),
}


def _alias(module: str, name: str) -> Any:
    if name not in _ALIASES[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    alias = _ALIASES[module][name]
    if alias is Holder:
        return type(name, (Holder,), {})
    return pkgutil.resolve_name(alias) if isinstance(alias, str) else alias


def _serve(module: ModuleType) -> None:
    vars(module)["__getattr__"] = partial(_alias, module.__name__)


class _Finder:
    """Gives a module of the table its aliases as it is imported. One that is gone has nothing else."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _ALIASES:
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, others), None)
        loader = _Loader(spec and spec.loader)
        spec = spec or ModuleSpec(name, None)
        spec.loader = loader  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._inner and self._inner.create_module(spec)

    def exec_module(self, module: Any) -> None:
        if self._inner:
            module.__loader__ = module.__spec__.loader = self._inner
            self._inner.exec_module(module)
        _serve(module)


def install() -> None:
    sys.meta_path.insert(0, _Finder())
    for name in _ALIASES.keys() & sys.modules.keys():
        _serve(sys.modules[name])
