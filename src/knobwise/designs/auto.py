"""The trials that `replicates: auto` asks for."""

from collections.abc import Mapping

from knobwise.analysis.analyse import decisions
from knobwise.analysis.auto import Allotment, replay
from knobwise.analysis.contrasts import families
from knobwise.records import Manifest, Stopped, Weights
from knobwise.runner import Runner
from knobwise.search_spaces.config import Config, Task


class AutoReplicates:
    """Follows one study from look to look."""

    def __init__(self, manifest: Manifest, configs: Mapping[str, Config]) -> None:
        self.manifest, self._configs = manifest, configs
        self._allotment = Allotment.first(manifest)

    def needed(self, runner: Runner) -> list[Task]:
        """All the trials up to the look that the results have led to."""
        self._allotment = replay(runner.record(self.manifest), decisions, self._allotment)
        return self._tasks(self._allotment)

    def likely(self, runner: Runner) -> list[Task]:
        """The same up to the next look, as far as the results so far foretell it."""
        manifest = self.manifest
        record = self._allotment.applied_to(runner.record(manifest))
        unknown: dict[Weights, Stopped | None] = {}
        if not record.failures:
            planned = (one for data in manifest.data_sets for one in families(manifest, data))
            unknown = {key: None for one in planned if one.is_planned for key in one.members}
        return self._tasks(self._allotment.after({**unknown, **decisions(record)}, manifest))

    def _tasks(self, allotment: Allotment) -> list[Task]:
        counts = allotment.replicates.items()
        return [task for key, count in counts for task in self._configs[key].tasks(count)]
