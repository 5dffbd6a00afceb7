"""What `opus.changes` returns."""

import json
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

from opus._changes import display
from opus._changes.cause import Cause, CauseList, ChangeMethod
from opus._changes.discover import Explanation, FoundCause
from opus._changes.periods import ChangeSpec
from opus._changes.totals import PeriodTotals
from opus._inference.numbered import NumberedRules
from opus._output import records
from opus._output.report import EstimateTable
from opus.modelfile.annotated import read_field, read_record, write_value
from opus.modelfile.fields import Fields
from opus.rule_set import RuleSet

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Changes(CauseList, NumberedRules):
    """The causes of a change, the largest contribution first. May be empty.

    Attributes
    ----------
    before, after, change : float
        The metric in each period, and the second less the first.
    rest : float
        The change less the causes' contributions.
    notes : tuple of str
        What to know about the data, such as rows that were left out.
    """

    _kind: ClassVar[str] = "changes"

    @classmethod
    def of(
        cls, spec: ChangeSpec, totals: PeriodTotals, explanation: Explanation, notes: Iterable[str]
    ) -> Self:
        """For `opus.changes`, which is how to get one."""
        method = ChangeMethod(
            tuple(totals.present.sum(axis=1).tolist()),
            bool(explanation.is_beyond_chance),
            explanation.has_more,
            explanation.is_cube,
            explanation.proved_length,
            explanation.stop_reason,
        )
        causes = tuple(_with_figures(cause, totals) for cause in explanation.causes)
        return cls(causes, *totals.metric, tuple(notes), spec, method)

    def to_python(self, name: str = "cause") -> str:
        """The source of a function that gives one row the number of `assign`."""
        return self.rule_set.to_python(name)

    def to_json(self) -> str:
        """The metric, the notes and the rows of `to_frame` with their conditions, as strict JSON."""
        figures = {name: getattr(self, name) for name in ("before", "after", "change", "rest")}
        causes = [records.with_conditions(display.record(cause), cause.conditions) for cause in self]
        words = {"measure": display.measure(self), "headline": display.headline(self), "notes": self.notes}
        return json.dumps(words | figures | {"causes": causes}, indent=2, allow_nan=False)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a waterfall from the metric before, through each cause, to the metric after."""
        return self._table().plot(ax)

    def report(self, path: str | os.PathLike[str], dialect: str | None = None) -> None:
        """Write one HTML file that needs no other: table, waterfall and method; with a `dialect`, the SQL."""
        code = {"sql": dialect and self.to_sql(dialect), "dialect": dialect}
        self._table().report(path, "changes.html.jinja", found=self, display=display, **code)

    def _table(self) -> EstimateTable:
        return display.waterfall(self)

    def _records(self) -> tuple[list[str], list[dict[str, Any]]]:
        return list(display.FIELDS), list(map(display.record, self))

    def _to_payload(self) -> dict[str, Any]:
        parts = {"notes": self.notes, "spec": self._spec, "method": self._method}
        return {
            "rule_set": self.rule_set._to_payload(),
            "figures": [write_value(cause, "conditions") for cause in self],
            "metric": write_value((self.before, self.after)),
            **{name: write_value(part) for name, part in parts.items()},
        }

    @classmethod
    def _from_payload(cls, payload: dict[str, Any]) -> Self:
        fields = Fields(payload)
        rules, figures = RuleSet._from_payload(fields.child("rule_set")).rules, fields.children("figures")
        fields.require(len(figures) == len(rules), "figures", "one for each rule")
        causes = [
            read_record(Cause, item, conditions=rule.conditions)
            for rule, item in zip(rules, figures, strict=True)
        ]
        before, after = read_field(tuple[float, float], fields, "metric")
        steps = [before, after, *(cause.contribution for cause in causes)]
        fields.require(math.isfinite(sum(map(abs, steps))), "metric", "finite, as are the contributions")
        notes, spec = read_field(tuple[str, ...], fields, "notes"), read_field(ChangeSpec, fields, "spec")
        return cls(tuple(causes), before, after, notes, spec, read_field(ChangeMethod, fields, "method"))


def _with_figures(found: FoundCause, totals: PeriodTotals) -> Cause:
    tops, bottoms = (sums.tolist() for sums in totals.within(found.cover))
    before, after = (top / bottom if bottom else math.nan for top, bottom in zip(tops, bottoms, strict=True))
    return Cause(
        tuple(found.conditions),
        found.kind,
        float(found.contribution),
        float(found.p_value),
        n_rows=tuple((totals.present & found.cover).sum(axis=1).tolist()),
        sizes=tuple(bottoms if totals.is_sum else (bottoms / totals.denominators.sum(axis=1)).tolist()),
        rates=(before, after),
    )
