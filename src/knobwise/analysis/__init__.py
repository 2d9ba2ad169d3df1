"""Statistics, tables, plots and reports: pure functions of stored predictions."""
