"""The command line. Importing a module adds its commands to `main`.

Each command imports its workflow only when it runs, so that `--help` answers at once.
"""

from knobwise.cli import browsing, data, doctor, jobs, models, searches, studies  # noqa: F401
from knobwise.cli.group import main

__all__ = ["main"]
