"""Names and values as each database reads them."""

import math
from datetime import date, datetime, time
from fractions import Fraction
from typing import Any

from opus.data.values import clock, plain_value

# By sqlglot's names.
DIALECTS = ("postgres", "mysql", "sqlite", "duckdb", "spark", "bigquery", "snowflake", "tsql")
_ALIASES = {"postgresql": "postgres", "mariadb": "mysql", "sqlserver": "tsql", "mssql": "tsql"}

# The type of a timestamp without and with a zone. Elsewhere it stays text: SQLite has no such type, and
# BigQuery converts text to whichever of its three types the column has, but none of them to all the others.
_TIMESTAMPS = {
    "postgres": ("TIMESTAMP", "TIMESTAMPTZ"),
    "mysql": ("DATETIME(6)", "DATETIME(6)"),
    "duckdb": ("TIMESTAMP", "TIMESTAMPTZ"),
    "spark": ("TIMESTAMP", "TIMESTAMP"),
    "snowflake": ("TIMESTAMP_NTZ", "TIMESTAMP_TZ"),
    "tsql": ("DATETIME2", "DATETIMEOFFSET"),
}


def check_dialect(dialect: Any) -> str:
    """One of DIALECTS. There is no default: what quotes a name in one database is text in another."""
    if dialect is None:
        raise ValueError(f"name the SQL dialect, since databases quote differently: {', '.join(DIALECTS)}")
    name = dialect.lower().replace(" ", "") if isinstance(dialect, str) else ""
    if _ALIASES.get(name, name) not in DIALECTS:
        raise ValueError(f"unknown SQL dialect {dialect!r}; choose from {', '.join(DIALECTS)}")
    return _ALIASES.get(name, name)


def sql_column(name: Any, dialect: str) -> str:
    """A column's quoted name. That of a numbered column is its number, as pandas writes it."""
    dialect, name = check_dialect(dialect), _quotable(str(name))
    if dialect == "sqlite":
        # In double quotes, a name that the table lacks would be taken for text.
        return "`" + name.replace("`", "``") + "`"
    if dialect == "spark" and "${" in name:
        raise ValueError(f"Spark would take part of the name {name!r} for a variable; rename the column")
    return str(_expressions().to_identifier(name, quoted=True).sql(dialect))


def sql_number(name: Any, dialect: str) -> str:
    """A column as a double, for arithmetic."""
    dialect = check_dialect(dialect)
    column = sql_column(name, dialect)
    return f"CAST({column} AS {_expressions().DataType.build('DOUBLE').sql(dialect)})"


def exact_text(column: str, dialect: str) -> str:
    """A quoted column, so that it equals only the very same text where by default case would not count."""
    if dialect == "mysql":
        # The one spelling that MySQL and MariaDB share which also keeps trailing spaces.
        return f"CAST(CONVERT({column} USING utf8mb4) AS BINARY)"
    return column


def exact_literal(value: Any, dialect: str) -> str:
    """The other side of such a test.

    SQL Server widens a varchar column to the literal's Unicode, and only then settles the collation.
    On the column, COLLATE would first convert it to the collation's code page, and lose letters.
    """
    literal = sql_literal(value, dialect)
    is_text = dialect == "tsql" and isinstance(value, str) and clock(value) is None
    return f"{literal} COLLATE Latin1_General_100_BIN2" if is_text else literal


def sql_literal(value: Any, dialect: str) -> str:
    dialect = check_dialect(dialect)
    value = value if isinstance(value, date) else plain_value(value)
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(int(value)) if dialect == "tsql" else str(value).upper()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return _double(value, dialect) if math.isfinite(value) else _infinity(value, dialect)
    return _moment(value, dialect) if isinstance(value, date) else _text(value, dialect)


def _text(text: str, dialect: str) -> str:
    exp = _expressions()
    if dialect == "tsql":
        if "\\\n" in text or "\\\r" in text:
            raise ValueError(f"SQL Server drops a backslash and the line break after it, as in {text!r:.60}")
        return str(exp.National(this=_quotable(text)).sql(dialect))
    quoted = str(exp.Literal.string(_quotable(text)).sql(dialect))
    # Spark substitutes variables before it parses, even inside quotes.
    return quoted.replace("${", "$\\{") if dialect == "spark" else quoted


def _moment(value: date, dialect: str) -> str:
    if dialect not in _TIMESTAMPS:
        return _text(str(value), dialect)
    if not isinstance(value, datetime):
        return f"CAST('{value}' AS DATE)"
    kind = _TIMESTAMPS[dialect][value.tzinfo is not None]
    return f"CAST('{value.replace(tzinfo=None) if dialect == 'mysql' else value}' AS {kind})"


def _double(number: float, dialect: str) -> str:
    text = repr(number)
    if dialect in ("postgres", "mysql", "bigquery", "snowflake"):
        return text  # exact against a decimal column, and widened to a double against any float
    error = abs(Fraction(text) - Fraction(number)) / Fraction(math.ulp(number))
    if error > 0.498 and dialect == "sqlite":
        # SQLite 3.40 rounds twice, and misreads a decimal that lies almost midway between two doubles.
        return f"{number:.17e}"
    # Without an exponent the literal is a DECIMAL, which DuckDB rounds to the type of a FLOAT column.
    return text if "e" in text or (error == 0 and len(text) <= 7) else f"{text}e0"


def _infinity(number: float, dialect: str) -> str:
    sign = "-" if number < 0 else ""
    if dialect == "sqlite":
        return f"{sign}9e999"
    if dialect in ("mysql", "tsql"):
        raise ValueError(f"the dialect {dialect!r} has no infinity")
    exp = _expressions()
    return str(exp.cast(exp.Literal.string(f"{sign}inf"), "DOUBLE").sql(dialect))


def as_text(value: date | time, digits: str = "microseconds") -> str:
    """A timestamp or a time of day as ISO text. With all its digits it sorts rightly against any shorter."""
    if isinstance(value, time):
        return value.isoformat(digits)
    return (value if isinstance(value, datetime) else datetime.combine(value, time())).isoformat(" ", digits)


def _expressions() -> Any:
    from sqlglot import exp

    return exp


def _quotable(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot quote {text!r}, which holds a NUL character")
    return text
