"""Fitted attributes that refuse edits, which the model behind them would ignore."""

from typing import Any, Generic, NoReturn, TypeVar

import numpy as np

T = TypeVar("T")

_ADVICE = "a fitted model cannot be edited; work on a copy of the value, or fit again"


class Fitted(Generic[T]):
    """Declares one: `rules_ = Fitted[list[Rule]]()`. The estimator sets it with `self.__dict__.update`.

    The value lives in the dictionary of the instance, under its own name.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None or self.name not in vars(instance):
            raise AttributeError(f"{self.name} is set by fit")
        return _read_only(vars(instance)[self.name])

    def __set__(self, instance: Any, value: T) -> NoReturn:
        raise AttributeError(f"{self.name} is read-only: {_ADVICE}")


class _ReadOnlyList(list[Any]):
    """Its slices, sums and copies are ordinary lists."""

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(f"this list is read-only: {_ADVICE}")

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return _ReadOnlyList(value) if isinstance(value, list) else value
