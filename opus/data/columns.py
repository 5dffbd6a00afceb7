"""One column of a user's table, in one of two forms that no longer depend on its library or dtype."""

import sys
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from opus.data.values import Value, microseconds, moment, plain_value


@dataclass(frozen=True)
class Quantities:
    """Numbers, or dates as microseconds since 1970. `values` may be the user's own memory."""

    values: np.ndarray  # float64 with NaN for missing, int64 or uint64
    gaps: np.ndarray | None = None  # the missing rows among integers
    dates: bool = False
    utc: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def missing(self) -> np.ndarray:
        return np.isnan(self.values) if self.gaps is None else self.gaps

    def as_categories(self) -> "Categories":
        present = ~self.missing()
        distinct, inverse = np.unique(self.values[present], return_inverse=True)
        index = np.full(len(present), -1, dtype=np.int32)
        index[present] = inverse
        if self.dates:
            return Categories(index, [moment(count, utc=self.utc) for count in distinct.tolist()])
        return categories(index, distinct.tolist())

    def as_quantities(self) -> "Quantities":
        return self


@dataclass(frozen=True)
class Categories:
    """Row i holds `levels[index[i]]`. Levels come in any order, and may repeat, be unused or be None."""

    index: np.ndarray  # int32; -1 is missing
    levels: list[Value | None]

    def __len__(self) -> int:
        return len(self.index)

    def spread(self, per_level: Any, missing: Any, dtype: Any) -> np.ndarray:
        """For each row, its level's entry of `per_level`."""
        return np.array([*per_level, missing], dtype=dtype)[self.index]

    def missing(self) -> np.ndarray:
        return self.spread([level is None for level in self.levels], True, bool)

    def as_categories(self) -> "Categories":
        return self

    def as_quantities(self) -> Quantities:
        """Raises TypeError unless the values are all numbers or all dates."""
        used = np.zeros(len(self.levels) + 1, dtype=bool)
        used[self.index] = True
        levels: list[Any] = [level if keep else None for level, keep in zip(self.levels, used, strict=False)]
        present = [level for level in levels if level is not None]
        dates = bool(present) and isinstance(present[0], date)
        for level in present:
            if isinstance(level, str) or isinstance(level, date) != dates:
                raise TypeError(f"expected only numbers or only dates, but found {level!r:.40}")
        if dates:
            counts = [0 if level is None else microseconds(level) for level in levels]
            utc = any(getattr(level, "tzinfo", None) for level in present)
            return Quantities(self.spread(counts, 0, np.int64), self.missing(), dates=True, utc=utc)
        if present and all(isinstance(level, int) for level in present):
            for dtype in (np.int64, np.uint64):
                if np.iinfo(dtype).min <= min(present) and max(present) <= np.iinfo(dtype).max:
                    return Quantities(self.spread([level or 0 for level in levels], 0, dtype), self.missing())
        return Quantities(self.spread(levels, None, np.float64))


Column = Quantities | Categories


def categories(index: np.ndarray, levels: Any) -> Categories:
    plain = [level if type(level) is str else plain_value(level) for level in levels]
    return Categories(np.ascontiguousarray(index, dtype=np.int32), plain)


def from_array(array: np.ndarray, gaps: np.ndarray | None = None, *, utc: bool = False) -> Column:
    """`gaps` marks missing rows that the dtype cannot."""
    if isinstance(array, np.ma.MaskedArray):
        array, gaps = array.data, np.ma.getmaskarray(array)
    kind = array.dtype.kind
    if kind in "iu":
        wide = np.uint64 if kind == "u" and array.itemsize == 8 else np.int64
        return Quantities(np.require(array, wide, "CA"), gaps)
    if kind == "b":
        return categories(array if gaps is None else np.where(gaps, -1, array), [False, True])
    if kind == "c":
        raise ValueError("Complex data not supported")
    if gaps is not None:
        array = array.copy() if kind in "fmM" else array.astype(object)
        array[gaps] = None
    if kind == "f":
        return Quantities(np.require(array, np.float64, "CA"))
    if kind == "m":
        return Quantities(array / np.timedelta64(1, "s"))
    return _from_datetimes(array, utc) if kind == "M" else _from_objects(array)


def _from_datetimes(array: np.ndarray, utc: bool) -> Quantities:
    floor = array.astype("datetime64[us]")
    counts = floor.view(np.int64)
    if np.datetime_data(array.dtype)[0] == "ns":
        counts += floor < array  # rounded up, as in `microseconds`
    return Quantities(counts, np.isnat(array), dates=True, utc=utc)


def _from_objects(array: np.ndarray) -> Column:
    """Numbers alone or dates alone are quantities; anything else is nominal."""
    seen: dict[Any, int] = {}
    items = array.tolist()
    try:
        index = np.array([seen.setdefault(item, len(seen)) for item in items], dtype=np.int32)
    except TypeError:
        for item in items:
            plain_value(item)
        raise
    column = categories(index, seen)
    kinds = {type(level) for level in column.levels if level is not None}
    if str in kinds or (kinds == {bool} and not _holds_numbers(items)):
        return column
    try:
        return column.as_quantities()
    except TypeError:
        return column


def _holds_numbers(items: list[Any]) -> bool:
    """True equals 1, so whichever came first stands for both among the levels."""
    return any(
        isinstance(item, Real | Decimal | timedelta) and not isinstance(item, bool) and item == item
        for item in items
    )


def from_pandas(series: Any) -> Column:
    pandas = sys.modules["pandas"]
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return from_array(series.to_numpy())
    array = series.array
    if isinstance(dtype, pandas.CategoricalDtype):
        levels = dtype.categories
        is_range = isinstance(levels, pandas.IntervalIndex | pandas.PeriodIndex)
        return categories(array.codes, (levels.astype(str) if is_range else levels).tolist())
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return from_array(array.tz_convert(None).to_numpy(), utc=True)
    if isinstance(dtype, pandas.PeriodDtype):
        return from_array(array.to_timestamp().to_numpy())
    if isinstance(dtype, pandas.IntervalDtype):
        return from_pandas(series.astype("category"))
    if isinstance(dtype, pandas.SparseDtype):
        return from_array(array.to_dense())
    if isinstance(dtype, pandas.ArrowDtype):
        return from_series(array.__arrow_array__())
    if isinstance(dtype, pandas.StringDtype):
        index, levels = array.factorize()
        return categories(index, levels.tolist())
    if dtype.kind in "iufb":
        return from_array(array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), array.isna())
    return from_array(array.to_numpy(object))


def from_series(native: Any) -> Column:
    """A series of polars, Arrow or any other library that narwhals knows."""
    import narwhals as nw

    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        index, levels = {}, series.to_list()
        return categories(np.array([index.setdefault(level, len(index)) for level in levels]), index)
    if series.null_count() and (dtype.is_integer() or dtype == nw.Boolean):
        filled = series.fill_null(False if dtype == nw.Boolean else 0)
        return from_array(filled.to_numpy(), series.is_null().to_numpy())
    return from_array(series.to_numpy(), utc=getattr(dtype, "time_zone", None) is not None)
