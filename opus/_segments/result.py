"""What `opus.segments` returns."""

import json
import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from opus._inference.inputs import opened, with_groups
from opus._inference.numbered import NumberedRules
from opus._inference.outcome import OutcomeSpec
from opus._output import records
from opus._output.report import EstimateTable
from opus._output.text import grouped, show_share
from opus._segments import display
from opus._segments.segment import CoveredRule, Method, Segment, SegmentList, figures_of
from opus._segments.settings import SIGNS, SegmentSettings
from opus.conditions import covers_of
from opus.modelfile.annotated import read_field, read_record, write_value
from opus.modelfile.fields import Fields
from opus.rule_set import RuleSet

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Segments(SegmentList, NumberedRules):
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

    _kind: ClassVar[str] = "segments"

    def to_python(self, name: str = "segment") -> str:
        """The source of a function that gives one row the number of `assign`."""
        return self.rule_set.to_python(name)

    def evaluate(
        self, table: Any, outcome: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """The same segments with every figure taken from all the rows of another table. None is dropped.

        `outcome`, `sample_weight` and `groups` default to the columns that were named for them.
        """
        with opened(table, outcome, sample_weight, groups) as (frame, outcome, sample_weight, groups):
            sample = self._spec.read(frame, outcome, sample_weight)
            if groups is None and self._spec.groups in frame.names:
                groups = self._spec.groups
            named = outcome if isinstance(outcome, str) else None
            _, sample = with_groups(frame, self._spec, sample, groups, exclude=named)
            covers = iter(covers_of([[c] for segment in self for c in segment.conditions], frame))
        rules = [CoveredRule({c: next(covers) for c in s.conditions}, SIGNS[s.direction][0]) for s in self]
        *segments, rest = figures_of(rules, sample, self._spec)
        method = replace(self._method, test="evaluated", n_rows=sample.n_rows, n_tested=sample.n_rows)
        method, notes = replace(method, n_groups=sample.n_groups), sample.notes + sample.group_notes
        return replace(self, _segments=tuple(segments), rest=rest, notes=notes, _method=method)

    def to_json(self) -> str:
        """The rows of `to_frame` with their conditions, the baseline and the notes, as strict JSON."""
        segments = [records.with_conditions(display.record(self, s), s.conditions) for s in self]
        document = {"measure": display.measure(self), "baseline": records.json_value(self.baseline)}
        return json.dumps(document | {"notes": self.notes, "segments": segments}, indent=2, allow_nan=False)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each segment's estimate and interval against the baseline."""
        return self._table().plot(ax)

    def report(self, path: str | os.PathLike[str], dialect: str | None = None) -> None:
        """Write one HTML file that needs no other: table, chart, each condition's part and method.

        With a `dialect` it also has the SQL.
        """
        code = {"sql": dialect and self.to_sql(dialect), "dialect": dialect}
        words = {"display": display, "share": show_share}
        self._table().report(path, "segments.html.jinja", found=self, **words, **code)

    def _to_payload(self) -> dict[str, Any]:
        parts = {"notes": self.notes, "spec": self._spec, "settings": self._settings, "method": self._method}
        return {
            "rule_set": self.rule_set._to_payload(),
            "figures": [write_value(segment, "conditions") for segment in (*self, self.rest)],
            **{name: write_value(part) for name, part in parts.items()},
        }

    @classmethod
    def _from_payload(cls, payload: dict[str, Any]) -> Self:
        fields = Fields(payload)
        rules = [*(rule.conditions for rule in RuleSet._from_payload(fields.child("rule_set")).rules), ()]
        figures, spec = fields.children("figures"), read_field(OutcomeSpec, fields, "spec")
        fields.require(len(figures) == len(rules), "figures", "one for each rule, and one for the rest")
        segments = []
        for rule, item in zip(rules, figures, strict=True):
            segments.append(segment := read_record(Segment, item, conditions=rule))
            item.require(len(segment.groups) == 2 * bool(spec.between), "groups", "those of between")
            item.require(len(segment.without) == len(grouped(rule)), "without", "one for each clause")
        notes = read_field(tuple[str, ...], fields, "notes")
        settings = read_field(SegmentSettings, fields, "settings")
        method = read_field(Method, fields, "method")
        return cls(tuple(segments[:-1]), segments[-1], notes, spec, settings, method)

    def _table(self) -> EstimateTable:
        return display.estimate_table(self)

    def _records(self) -> tuple[list[str], list[dict[str, Any]]]:
        return list(display.record(self, self.rest)), [display.record(self, segment) for segment in self]
