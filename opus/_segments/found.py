"""What `opus.segments` returns."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from opus._inference.groups import find_groups
from opus._output import records, sql
from opus._segments import display, payload
from opus._segments.discover import held_out_p
from opus._segments.figures import Method, Segment, figures_of
from opus._segments.question import Question, opened
from opus._segments.settings import Settings
from opus._util.files import atomic_write
from opus.conditions import covers_of
from opus.data.frames import with_outcome

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Segments(Sequence[Segment]):
    """Disjoint segments, the strongest first: a row belongs to the first that covers it. May be empty.

    Attributes
    ----------
    baseline : float
        The rate, mean or difference of the whole table.
    rest : Segment
        The rows that no segment covers.
    notes : tuple of str
        What to know about the data, such as a column that gives the outcome away.
    """

    _segments: tuple[Segment, ...]
    rest: Segment
    notes: tuple[str, ...]
    _question: Question
    _settings: Settings
    _method: Method
    _kind: ClassVar[str] = "segments"

    @property
    def baseline(self) -> float:
        return self.rest.baseline

    def __len__(self) -> int:
        return len(self._segments)

    def __getitem__(self, index: Any) -> Any:
        return self._segments[index]

    def __iter__(self) -> Iterator[Segment]:
        return iter(self._segments)

    def assign(self, table: Any) -> np.ndarray:
        """For each row the number of its segment, from 1, or 0."""
        with with_outcome(table, None) as (frame, _, _):
            covers = covers_of([segment.conditions for segment in self], frame)
        return np.vstack([~covers.any(axis=0), covers]).argmax(axis=0)

    def to_sql(self, dialect: str) -> str:
        """A SQL CASE expression with the numbers of `assign`, and NULL for 0."""
        return sql.sql_case([(segment.conditions, i) for i, segment in enumerate(self, 1)], None, dialect)

    def evaluate(
        self, table: Any, outcome: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """The same segments with every figure taken from all the rows of another table. None is dropped.

        `outcome`, `sample_weight` and `groups` default to the columns that were named for them.
        """
        with opened(table, outcome, sample_weight, groups) as (frame, outcome, sample_weight, groups):
            sample = self._question.read(frame, outcome, sample_weight)
            if groups is None and self._question.groups in frame.names:
                groups = self._question.groups
            roles = self._question.roles(frame) | frame.positions(
                outcome if isinstance(outcome, str) else None
            )
            grouping = find_groups(frame, sample.y, groups, exclude=roles, counted=sample.counted)
            sample = replace(sample, groups=grouping.ids if grouping else None)
            covers = iter(covers_of([[c] for segment in self for c in segment.conditions], frame))
        rules = [{condition: next(covers) for condition in segment.conditions} for segment in self]
        *segments, rest = figures_of(rules, sample, self._question)
        left = np.ones(len(sample.y), bool)
        for index, (old, rule) in enumerate(zip(self, rules, strict=True)):
            cover = np.logical_and.reduce([left, *rule.values()])
            p = held_out_p(sample, cover, left, 1 if old.direction == "up" else -1)
            segments[index] = replace(segments[index], direction=old.direction, p_value=p)
            left = left & ~cover
        n_counted = int(np.count_nonzero(sample.counted))
        method = replace(self._method, test="evaluated", n_rows=n_counted, n_tested=n_counted)
        method = replace(method, n_groups=sample.count(sample.counted) if grouping else 0)
        notes = sample.notes + ((grouping.note,) if grouping and grouping.note else ())
        return replace(self, _segments=tuple(segments), rest=rest, notes=notes, _method=method)

    def to_frame(self) -> "pd.DataFrame":
        """One row per segment, indexed by its number."""
        import pandas as pd

        names = list(display.record(self, self.rest))
        rows = [display.record(self, segment) for segment in self]
        return pd.DataFrame(rows, columns=names, index=pd.RangeIndex(1, len(self) + 1))

    def to_csv(self) -> str:
        """The rows of `to_frame` as CSV text, in which no cell reads as a spreadsheet formula."""
        rows = [list(display.record(self, segment).values()) for segment in self]
        return "".join(map(records.csv_line, [list(display.record(self, self.rest)), *rows]))

    def to_json(self) -> str:
        """The rows of `to_frame` with their conditions, the baseline and the notes, as strict JSON."""
        segments = [records.with_conditions(display.record(self, s), s.conditions) for s in self]
        document = {"measure": display.measure(self), "baseline": records.json_value(self.baseline)}
        return json.dumps(document | {"notes": self.notes, "segments": segments}, indent=2, allow_nan=False)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each segment's estimate and interval against the baseline."""
        from opus._segments.pictures import plot

        return plot(self, ax)

    def report(self, path: str | os.PathLike[str], dialect: str | None = None) -> None:
        """Write one HTML file that needs no other: table, chart, each condition's part and method.

        With a `dialect` it also has the SQL.
        """
        from opus._segments.pictures import page

        text = page("report.html.jinja", self, sql=dialect and self.to_sql(dialect), dialect=dialect)
        with atomic_write(path) as stream:
            stream.write(text)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `opus.load` reads. It holds conditions and figures, but no rows."""
        from opus import modelfile

        modelfile.save(self, path)

    def _to_payload(self) -> dict[str, Any]:
        return payload.write(self)

    @classmethod
    def _from_payload(cls, fields: dict[str, Any]) -> Self:
        return cls(*payload.read(fields))

    def __repr__(self) -> str:
        return display.text(self)

    def _repr_html_(self) -> str:
        from opus._segments.pictures import page

        return page("notebook.html.jinja", self)
