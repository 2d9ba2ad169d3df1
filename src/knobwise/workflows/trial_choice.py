"""Which trial `run --debug` runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from knobwise.designs.suite import Suite
from knobwise.errors import InputError, suggest
from knobwise.records import Level
from knobwise.search_spaces.config import Task


@dataclass(frozen=True)
class TrialChoice:
    """The trial that `--level`, `--replicate` and `--fold` name. The numbers count from 1."""

    names: Sequence[str] = ()
    replicate: int | None = None
    fold: int | None = None

    def check(self, *, debug: bool) -> None:
        if not debug and (self.names or self.replicate is not None or self.fold is not None):
            raise InputError(
                "--level, --replicate and --fold choose the trial for --debug. Add it."
            )

    def find(self, suite: Suite) -> tuple[Level, Task]:
        """The first that fits, which is a baseline's unless a level is named."""
        rows = [
            (member, level, config, [*names, f"study={member.name}"])
            for member in suite.members
            for level in member.manifest.levels
            for config, names in member.manifest.names_in(level).items()
        ]
        known = list(dict.fromkeys(name for *_, names in rows for name in names))
        for name in self.names:
            if name not in known:
                raise InputError(f"{suite.name} has no level {name!r}. {suggest(name, known)}")
        for member, level, key, names in rows:
            if set(self.names) <= set(names):
                config, manifest = member.configs[key], member.manifest
                replicate = _index("replicate", self.replicate, manifest.most_replicates)
                fold = _index("fold", self.fold, config.data.fold_count)
                return level, config.task(replicate, fold)
        raise InputError(f"No level of {suite.name} is {' and '.join(self.names)} at once.")


def _index(name: str, number: int | None, count: int) -> int:
    if number is None:
        return 0
    if not 1 <= number <= count:
        raise InputError(f"--{name} must be from 1 to {count}, not {number}.")
    return number - 1
