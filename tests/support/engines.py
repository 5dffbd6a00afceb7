"""Running exported rules where users run them: in SQLite, in DuckDB and in Python without packages."""

import builtins
import sqlite3
from contextlib import closing

import pytest


def in_sqlite(expression, frame):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql("t", connection, index=False)
        return [value for (value,) in connection.execute(f"SELECT {expression} FROM t ORDER BY rowid")]


def in_duckdb(expression, frame):
    with pytest.importorskip("duckdb").cursor() as connection:
        connection.register("frame", frame)
        connection.execute("CREATE TEMP TABLE t AS SELECT * FROM frame")
        return [value for (value,) in connection.sql(f"SELECT {expression} FROM t ORDER BY rowid").fetchall()]


def compiled(source, name):
    """The function that `source` defines, able to import the standard library's dates and little else."""

    def restricted_import(module, *args):
        assert module in ("datetime", "math", "re")
        return __import__(module, *args)

    namespace = {"__builtins__": vars(builtins) | {"__import__": restricted_import}}
    exec(source, namespace)
    assert set(namespace) == {"__builtins__", name}
    return namespace[name]


def in_python(source, frame, name="predict"):
    function = compiled(source, name)
    return [function(row) for row in frame.to_dict("records")]
