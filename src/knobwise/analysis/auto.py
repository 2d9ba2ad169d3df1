"""`replicates: auto`: how many replicates each config gets.

That follows from the results alone. So a run that was killed resumes to the same decisions, and a
report needs no record of them: the manifest plans the most replicates for every config.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from knobwise.records import Manifest, Stopped, StudyRecord, Weights

Decisions = Mapping[Weights, Stopped | None]
"""For each comparison that has an estimate, why to stop, or None to go on."""
Decide = Callable[[StudyRecord], Decisions]


@dataclass(frozen=True)
class Allotment:
    """The replicates of each config at the look that a study has reached."""

    replicates: Mapping[str, int]
    stopped: Mapping[Weights, Stopped] = field(default_factory=dict)

    @classmethod
    def first(cls, manifest: Manifest) -> "Allotment":
        return cls(
            dict.fromkeys(manifest.configs, min(manifest.looks or [manifest.most_replicates]))
        )

    def applied_to(self, record: StudyRecord) -> StudyRecord:
        """The record as if just these replicates had been planned."""
        configs = {
            key: replace(config, trials=config.trials[: self.replicates[key]])
            for key, config in record.manifest.configs.items()
        }
        planned = {trial for each in configs.values() for row in each.trials for trial in row}
        return replace(
            record,
            manifest=replace(record.manifest, configs=configs),
            outcomes={trial: one for trial, one in record.outcomes.items() if trial in planned},
            failures={trial: one for trial, one in record.failures.items() if trial in planned},
            stopped=self.stopped,
        )

    def after(self, decisions: Decisions, manifest: Manifest) -> "Allotment":
        """With the configs of each comparison that goes on raised to its next look."""
        replicates = dict(self.replicates)
        stopped = {weights: why for weights, why in decisions.items() if why}
        for weights in decisions.keys() - stopped.keys():
            configs = [each for key, _ in weights for each in manifest.candidates_of(key)]
            seeded = [key for key in configs if not manifest.configs[key].deterministic]
            now = min(self.replicates[key] for key in seeded)
            if later := [look for look in manifest.looks if look > now]:
                replicates |= {key: max(replicates[key], later[0]) for key in seeded}
            else:
                stopped[weights] = "limit"
        return Allotment(replicates, stopped)


def replay(record: StudyRecord, decide: Decide, allotment: Allotment) -> Allotment:
    """From this allotment on, take each look whose trials have all ended."""
    manifest = record.manifest
    ended = {key: record.ended_replicates(config) for key, config in manifest.configs.items()}
    while manifest.looks and all(ended[key] >= n for key, n in allotment.replicates.items()):
        earlier = allotment
        allotment = earlier.after(decide(earlier.applied_to(record)), manifest)
        if allotment.replicates == earlier.replicates:
            break
    return allotment


def within_budget(record: StudyRecord, decide: Decide, allotment: Allotment) -> Allotment:
    """Without the replicates for which there was no time. A config's first one stays planned."""
    configs = record.manifest.configs
    ended = {key: max(record.ended_replicates(config), 1) for key, config in configs.items()}
    shorter = Allotment({key: min(n, ended[key]) for key, n in allotment.replicates.items()})
    if shorter.replicates == allotment.replicates:
        return allotment
    decisions = decide(shorter.applied_to(record))
    stopped: dict[Weights, Stopped] = {
        weights: "decided" if why == "decided" else "budget" for weights, why in decisions.items()
    }
    for weights, why in allotment.stopped.items():
        if why != "decided" and stopped.get(weights) != "decided":
            stopped[weights] = why
    return replace(shorter, stopped=stopped)
