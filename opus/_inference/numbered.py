"""What segments and the causes of a change share: rules in order, which give each row a number."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from opus._output import records, sql
from opus._output.report import EstimateTable
from opus.modelfile import Stored
from opus.rule_set import RuleSet
from opus.rules import Rule

if TYPE_CHECKING:
    import pandas as pd


class NumberedRules(Stored, Sequence[Any]):
    """A sequence of things with `conditions`."""

    def _table(self) -> EstimateTable:
        raise NotImplementedError

    def _records(self) -> tuple[list[str], list[dict[str, Any]]]:
        """The columns and the rows of `to_frame`."""
        raise NotImplementedError

    @property
    def rule_set(self) -> RuleSet:
        """Gives each row the number of the first rule that covers it, from 1, or 0."""
        rules = [Rule(item.conditions, None, math.nan, 0, 0, 0, 0) for item in self]
        return RuleSet("first", tuple(rules), np.array([*range(1, len(self) + 1), 0]))

    def assign(self, table: Any) -> np.ndarray:
        """For each row the number of the first rule that covers it, from 1, or 0."""
        return self.rule_set.predict(table)

    def to_sql(self, dialect: str) -> str:
        """A SQL CASE expression with the numbers of `assign`, and NULL for 0."""
        numbered = [(rule.conditions, number) for number, rule in enumerate(self.rule_set.rules, 1)]
        return sql.sql_case(numbered, None, dialect)

    def to_text(self) -> str:
        """The text of `rule_set`, which `opus.RuleSet.parse` reads."""
        return self.rule_set.to_text()

    def to_frame(self) -> "pd.DataFrame":
        """One row per rule, indexed by its number."""
        import pandas as pd

        names, rows = self._records()
        return pd.DataFrame(rows, columns=names, index=pd.RangeIndex(1, len(self) + 1))

    def to_csv(self) -> str:
        """The rows of `to_frame` as CSV text, in which no cell reads as a spreadsheet formula."""
        names, rows = self._records()
        return "".join(map(records.csv_line, [names, *(list(row.values()) for row in rows)]))

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()
