"""Rules as code: SQL, and Python without dependencies. Users' names and values stay data in both."""

from opus.export_python import python_function, python_predicate
from opus.export_sql import sql_case, sql_condition

__all__ = ["python_function", "python_predicate", "sql_case", "sql_condition"]
