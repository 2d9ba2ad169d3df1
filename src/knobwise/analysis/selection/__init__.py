"""Choosing among configs, and scoring the choice on examples that played no part in it."""
