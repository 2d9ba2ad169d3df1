"""The statistics behind `analyse`. docs/statistics.md gives each formula and its limits."""
