"""Rules and results as text, tables, plots, SQL, Python and records."""
