"""SQL for a dialect selects the rows of `covers` in the real database."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

from opus import Condition, Rule
from opus._output.dialects import DIALECTS, sql_number
from opus._output.sql import sql_case
from tests.output.test_export import COLUMNS, ODD, every_condition, rule_of
from tests.rule_sets.cases import NEW, TEXTS, rule_set
from tests.support import servers
from tests.support.engines import in_duckdb, in_sqlite

HOSTILE = [
    *ODD,
    "a",
    "A",
    "a ",
    "ä",
    "ss",
    "ß",
    "😀",
    "😁",
    "\\n",
    "\\'",
    "`",
    "]",
    "a\tb",
    "\\%",
    "/*",
    ":x",
    "${x}",
]
NAMES = [name for name in HOSTILE if name not in ("A", "a ", "ä", "ß", "😀", "😁", "${x}")]
TEXT = ("text", "VARCHAR(40) CHARACTER SET utf8mb4", "STRING")
DOUBLE = ("float8", "DOUBLE", "DOUBLE")
# Values, and their type in PostgreSQL, MariaDB and Spark; None where it has none.
CASES = {
    "text": ([*HOSTILE, "", "NULL", "\a\b\v\f\r\x1a", None], TEXT),
    "latin1": (["é", "É", "e", None], (None, "VARCHAR(9) CHARACTER SET latin1", None)),
    "ordered": (COLUMNS["ordered"], TEXT),
    "digits": (["2", "4", "more", None], TEXT),
    "booleans": (COLUMNS["booleans"], ("boolean", "BOOLEAN", "BOOLEAN")),
    **{kind: (COLUMNS[kind], DOUBLE) for kind in ("gaps", "tiny", "neighbours")},
    "infinities": (COLUMNS["infinities"], ("float8", None, "DOUBLE")),
    "float32": (COLUMNS["float32"], ("real", "FLOAT", "FLOAT")),
    "decimals": ([Decimal("0.0797"), Decimal("0.0798"), Decimal("13.3"), None], ("DECIMAL(12, 4)",) * 3),
    "big integers": (COLUMNS["big integers"], ("BIGINT",) * 3),
    "unsigned": (np.array([0, 2**63, 2**64 - 2, 2**64 - 1], np.uint64), ("DECIMAL(20, 0)",) * 3),
    "date objects": (COLUMNS["date objects"], ("DATE",) * 3),
    "days": (COLUMNS["days"], ("timestamp", "DATETIME", "TIMESTAMP")),
    "times": (COLUMNS["times"], ("timestamp", "DATETIME(6)", "TIMESTAMP_NTZ")),
    "utc": (COLUMNS["utc"], ("timestamptz", "DATETIME", "TIMESTAMP")),
    "clock": (
        [dt.time(0), dt.time(9), dt.time(9, 0, 0, 1), dt.time(23, 59), None],
        ("time", "TIME(6)", "STRING"),
    ),
}


class Server:
    """Writes tables without the code under test: every value travels as the hex of its text."""

    def __init__(self, dialect, query):
        self.dialect, self.query = dialect, query
        self.kind = ("postgres", "mysql", "spark").index(dialect)

    def _value(self, value, kind):
        if pd.isna(value):
            return "NULL"
        if isinstance(value, bool | np.bool_):
            return str(value)
        if self.dialect == "mysql" and isinstance(value, dt.datetime):
            value = value.replace(tzinfo=None)
        digits = str(value).encode().hex()
        return [
            f"CAST(convert_from(decode('{digits}', 'hex'), 'UTF8') AS {kind})",
            f"CONVERT(X'{digits}' USING utf8mb4)",
            f"CAST(CAST(X'{digits}' AS STRING) AS {kind})",
        ][self.kind]

    def select(self, expressions, frame, types):
        """`types` are those of every column, or a dict of them by name."""
        kinds = {name: (types[name] if isinstance(types, dict) else types)[self.kind] for name in frame}
        mark = '"' if self.dialect == "postgres" else "`"
        names = [mark + name.replace(mark, mark * 2) + mark for name in frame]
        rows = ", ".join(
            f"({i}, {', '.join(self._value(frame[name].array[i], kinds[name]) for name in frame)})"
            for i in range(len(frame))
        )
        head = f"SELECT {', '.join(expressions)} FROM"
        if self.dialect == "spark":
            return self.query(f"{head} VALUES {rows} AS t(i, {', '.join(names)}) ORDER BY i")
        columns = ", ".join(map("{} {}".format, names, kinds.values()))
        table = f"CREATE TEMPORARY TABLE t (i INT, {columns})"
        return self.query(f"{table}; INSERT INTO t VALUES {rows}; {head} t ORDER BY i")

    def assert_agrees(self, rules, frame, types):
        found = np.array(self.select([_bit(rule, self.dialect) for rule in rules], frame, types), int)
        for rule, bits in zip(rules, found.T, strict=True):
            assert bits.tolist() == rule.covers(frame).tolist(), rule.to_sql(self.dialect)


def _bit(rule, dialect):
    return f"CASE WHEN {rule.to_sql(dialect)} THEN 1 ELSE 0 END"


def _rules(frame):
    conditions = every_condition(frame)
    return [*map(rule_of, conditions), *map(rule_of, conditions, conditions[:-9:-1])]


@pytest.fixture(scope="module", params=["postgres", "mysql", "spark"])
def server(request):
    start = {"postgres": servers.postgres, "mysql": servers.mariadb, "spark": servers.spark}
    with start[request.param]() as query:
        yield Server(request.param, query)


def test_every_condition_on_a_server(server):
    for values, types in CASES.values():
        if types[server.kind] is not None:
            frame = pd.DataFrame({"c": values})
            server.assert_agrees(_rules(frame), frame, types)


def test_parsed_rules_on_a_server(server):
    rules = list(map(Rule.parse, ["c = 2", "c != 2", "c in {2, 4}", "c not in {4, <missing>}"]))
    server.assert_agrees(rules, pd.DataFrame({"c": CASES["digits"][0]}), TEXT)
    server.assert_agrees(rules, pd.DataFrame({"c": pd.array([2, 4, 5, None])}), ("INT",) * 3)


def test_names_on_a_server(server):
    frame = pd.DataFrame(np.eye(len(NAMES)), columns=NAMES)
    server.assert_agrees([rule_of(Condition(name, ">", 0.5)) for name in NAMES], frame, DOUBLE)


def test_labels_and_arithmetic_on_a_server(server):
    labels = ["o'k", "größe 😀", 'a"b']
    branches = [([Condition("c", "<=", i)], label) for i, label in enumerate(labels[:2])]
    expressions = [sql_case(branches, labels[2], server.dialect), f"{sql_number('c', server.dialect)} / 4"]
    rows = server.select(expressions, pd.DataFrame({"c": [0, 1, 2]}), ("INT",) * 3)
    assert [(label, float(number)) for label, number in rows] == list(
        zip(labels, [0, 0.25, 0.5], strict=True)
    )


@pytest.mark.parametrize(("dialect", "engine"), [("sqlite", in_sqlite), ("duckdb", in_duckdb)])
def test_every_condition_in_process(dialect, engine):
    tables = [{"c": values} for kind, (values, _) in CASES.items() if kind not in ("decimals", "unsigned")]
    for frame in map(pd.DataFrame, [*tables, {name: [0, 1] for name in NAMES}]):
        rules = _rules(frame)
        rows = engine(" || ".join(f"CAST({_bit(rule, dialect)} AS TEXT)" for rule in rules), frame)
        for i, rule in enumerate(rules):
            assert [int(row[i]) for row in rows] == rule.covers(frame).tolist(), rule.to_sql(dialect)


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S"]
)
def test_sqlite_reads_each_spelling_of_a_day(spelling):
    frame = pd.DataFrame({"c": pd.date_range("2024-01-29", periods=3)})
    stored = frame.assign(c=frame["c"].dt.strftime(spelling))
    for rule in _rules(frame):
        assert in_sqlite(_bit(rule, "sqlite"), stored) == rule.covers(frame).tolist()


def test_sqlite_refuses_a_column_that_is_not_there():
    with pytest.raises(Exception, match="no such column: 0"):
        in_sqlite(rule_of(Condition(0, ">", 1)).to_sql("sqlite"), pd.DataFrame({"x0": [1]}))


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "tsql", "spark"])
def test_names_stay_names_and_text_stays_text_for_a_parser(dialect):
    for text in NAMES:
        tree = sqlglot.parse_one(rule_of(Condition(text, "=", text)).to_sql(dialect), dialect)
        assert [column.name for column in tree.find_all(exp.Column)] == [text]
        assert [value.this for value in tree.find_all(exp.Literal, exp.National)] == [text]


def test_the_dialects_that_are_not_run():
    rule = Rule.parse('name = "O\'Brien" and paid = True and day > 2024-01-30 and x <= 13.3')
    assert rule.to_sql("bigquery") == (
        "`name` = 'O\\'Brien' AND `paid` = TRUE AND `day` > '2024-01-30' AND `x` <= 13.3"
    )
    assert rule.to_sql("SQL Server") == (
        "[name] = N'O''Brien' COLLATE Latin1_General_100_BIN2 AND [paid] = 1 "
        "AND [day] > CAST('2024-01-30' AS DATE) AND [x] <= 13.3e0"
    )
    assert rule.to_sql("snowflake") == (
        """"name" = 'O\\'Brien' AND "paid" = TRUE AND "day" > CAST('2024-01-30' AS DATE) AND "x" <= 13.3"""
    )


def test_sql_server_collates_each_unicode_literal_and_never_the_column():
    assert Rule.parse("city in {Łódź, Zürich}").to_sql("tsql") == (
        "[city] IN (N'Zürich' COLLATE Latin1_General_100_BIN2, N'Łódź' COLLATE Latin1_General_100_BIN2)"
    )


def test_bigquery_escapes_a_name_with_backslashes():
    assert rule_of(Condition("a`b\\", ">", 1)).to_sql("bigquery") == r"`a\`b\\` > 1"


def test_what_a_dialect_cannot_say_is_refused():
    for condition, dialect, message in [
        (Condition("a", "=", 1), "oracle", "unknown SQL dialect 'oracle'; choose from postgres"),
        (Condition("a", "=", 1), None, "name the SQL dialect.*postgres.*tsql"),
        (Condition("a", "=", np.inf), "mysql", "no infinity"),
        (Condition("${a}", "=", 1), "spark", "variable"),
        (Condition("a", "=", "x\\\ny"), "tsql", "backslash"),
        *((Condition("a", "=", "\0"), dialect, "NUL") for dialect in DIALECTS),
    ]:
        with pytest.raises(ValueError, match=message):
            rule_of(condition).to_sql(dialect)


@pytest.mark.parametrize("kind", TEXTS)
def test_scores_and_probabilities_on_a_server(server, kind):
    rules, rows = rule_set(kind), NEW[:60]
    types = {"age": DOUBLE, "plan": TEXT, "size": TEXT}

    def selected(output):
        return server.select([rules.to_sql(server.dialect, output)], rows[list(types)], types)

    expected = {"score": rules.decision_function(rows)}
    if rules.classes is not None:
        shares = rules.predict_proba(rows)
        expected["probability"] = shares[:, 1] if len(rules.classes) == 2 else shares
        assert [label for (label,) in selected("prediction")] == rules.predict(rows).tolist()
    for output, numbers in expected.items():
        found = np.array(selected(output), float).reshape(numbers.shape)
        assert found == pytest.approx(numbers, rel=1e-12, abs=1e-14)
