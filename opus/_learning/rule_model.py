"""The base of estimators that predict, explain, export and save through a `RuleSet`."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.base import is_classifier

from opus._learning.estimator import TableModel
from opus._learning.fitted import Fitted
from opus.data.frames import blame, with_outcome
from opus.data.schema import NominalColumn, OrderedColumn, Schema
from opus.data.sources import Frame
from opus.data.values import Name
from opus.modelfile.fields import Fields
from opus.rule_set import RuleSet
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FIRST_ROWS = 64  # They nearly always settle a column's type, which saves reading it twice.


class RuleSetModel(TableModel):
    """Its methods are those of `rule_set_`, with scikit-learn's check of the columns.

    A subclass's `_fit` ends with `_adopt`. It may give its own `_title` and `_footer`.
    """

    rule_set_ = Fitted[RuleSet]()
    rules_ = Fitted[list[Rule]]()
    n_conditions_ = Fitted[int]()

    _holds_text: dict[Name, bool]  # from `text_columns`
    _rebuilt: ClassVar[tuple[str, ...]] = ("_holds_text",)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class or number."""
        return self._rule_set().predict(self._checked(X))

    def explain(self, X: Any) -> "pd.DataFrame":
        """Each row's prediction, with the rule that decided it or the points that add up to it."""
        import pandas as pd

        table = self._rule_set().explain(self._checked(X))
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None) -> RuleSet:
        """The same rule set, with its figures on these rows. Print it to read them."""
        rule_set = self._rule_set()
        y = rule_set.outcome if y is None else y
        with with_outcome(X, y, sample_weight, keep=True) as (frame, y, sample_weight):
            return rule_set.evaluate(self._checked(frame), y, sample_weight)

    def to_frame(self) -> "pd.DataFrame":
        """One row per rule, with its figures on the training rows."""
        return self._rule_set().to_frame()

    def to_text(self) -> str:
        """Text that you can edit, and that `RuleSet.parse` reads."""
        return self._rule_set().to_text()

    def to_sql(self, dialect: str, output: str = "prediction", *, label: Any = None) -> str:
        """A SQL expression for the "prediction", "score" or "probability", as in `RuleSet.to_sql`."""
        return self._rule_set().to_sql(dialect, output=output, label=label)

    def to_python(self, name: str = "predict", output: str = "prediction", *, label: Any = None) -> str:
        """The source of a function without dependencies that gives the same for one row."""
        return self._rule_set().to_python(name, output=output, label=label)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each rule's points, or the training rows that it decides."""
        return self._rule_set().plot(ax)

    def _rule_set(self) -> RuleSet:
        self._fitted()
        return self.rule_set_

    def _checked(self, X: Any) -> Frame:
        """Text never equals a number, so a column that changed its type would fail every test unnoticed."""
        frame = self._predict_frame(X)
        for name, holds_text in self._holds_text.items():
            with blame(f"column {name!r}"):
                _check_type(frame, frame.position(name), holds_text)
        return frame

    def _adopt(self, rule_set: RuleSet, holds_text: dict[Name, bool]) -> None:
        if rule_set.classes is not None:
            self.__dict__.update(classes_=rule_set.classes)
        self.__dict__.update(
            rule_set_=rule_set, rules_=list(rule_set.rules), n_conditions_=rule_set.n_conditions
        )
        self._holds_text, self._model = holds_text, rule_set

    def _title(self) -> list[str] | None:
        """The lines above the table of rules, or None for the rule set's own."""
        return None

    def _footer(self) -> list[str] | None:
        """Likewise, those below it."""
        return None

    def _text(self) -> str:
        return self.rule_set_._text(self._title(), self._footer())

    def _html(self) -> str:
        return self.rule_set_._html(self._title(), self._footer())

    def _write(self) -> dict[str, Any]:
        types = [{"column": name, "text": holds_text} for name, holds_text in self._holds_text.items()]
        return {"rule_set": self.rule_set_._to_payload(), "nominal": types}

    def _read(self, fields: Fields) -> None:
        rule_set = RuleSet._from_payload(fields.child("rule_set"))
        fields.require((rule_set.classes is not None) == is_classifier(self), "rule_set", f"a {self._kind}'s")
        fields.require(set(rule_set.columns) <= set(self._column_names), "rule_set", "on the model's columns")
        holds_text = {each.raw("column"): each.flag("text") for each in fields.children("nominal")}
        fields.require(set(holds_text) <= set(rule_set.columns), "nominal", "columns that the rules use")
        self._adopt(rule_set, holds_text)


class RuleSumModel(RuleSetModel):
    """One whose rules' points add up."""

    def total_points(self, X: Any) -> np.ndarray:
        """Each row's total of the printed points, which is the score of the exports."""
        return self._rule_set().total_points(self._checked(X))

    def reasons(self, X: Any, top: int = 3, *, best: Any = None) -> "pd.DataFrame":
        """For each row, the `top` rules that cost it most, and what each cost. See `RuleSet.reasons`."""
        import pandas as pd

        table = self._rule_set().reasons(self._checked(X), top, best=best)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table


def text_columns(schema: Schema, rule_set: RuleSet) -> dict[Name, bool]:
    """Whether each nominal column in use holds text, unless it mixes text and other values."""
    used = (schema.columns[schema.position(name)] for name in rule_set.columns)
    kinds = {
        column.name: {isinstance(value, str) for value in column.values}
        for column in used
        if isinstance(column, NominalColumn | OrderedColumn)
    }
    return {name: found.pop() for name, found in kinds.items() if len(found) == 1}


def _check_type(frame: Frame, position: int, holds_text: bool) -> None:
    for n_rows in (None,) if frame.source.sparse else (FIRST_ROWS, None):
        levels = [each for each in frame.read(position, n_rows).as_categories().levels if each is not None]
        if any(isinstance(level, str) == holds_text for level in levels):
            return
    if levels:
        raise TypeError(
            f"it held {'text' if holds_text else 'no text'} in training and now holds {levels[0]!r}: "
            "convert it to the type that it had"
        )
