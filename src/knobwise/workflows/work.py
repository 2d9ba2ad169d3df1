"""A request as work to do: its plans, and their trials in the order in which to run them."""

import logging
import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from knobwise.cluster import Task
from knobwise.data.vectors import Rows, coverage
from knobwise.errors import InputError
from knobwise.search_spaces import (
    Plan,
    PlannedConfig,
    Sources,
    Suite,
    expand,
    fit_seed,
    is_study,
    load_studies,
)
from knobwise.trainable.execute import Setup
from knobwise.workflows.messages import counted
from knobwise.workflows.request import Request
from knobwise.workflows.starter import save_starter, starter_study

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    suite: Suite
    plans: list[Plan]

    @cached_property
    def configs(self) -> dict[str, PlannedConfig]:
        """Each config once. Of one that several studies share, the one with most replicates."""
        found: dict[str, PlannedConfig] = {}
        for plan in self.plans:
            for identity, planned in plan.configs.items():
                known = found.get(identity)
                if known is None or len(planned.config.trials) > len(known.config.trials):
                    found[identity] = planned
        return found

    @cached_property
    def tasks(self) -> list[Task]:
        """Each trial once, replicate by replicate, so that half a study is a whole, rougher one.

        One fold of every config goes first: it shows early what fails and how long each takes.
        """
        tasks: dict[str, Task] = {}
        for identity, planned in self.configs.items():
            for replicate, trials in enumerate(planned.config.trials):
                for fold, trial in enumerate(trials):
                    if trial not in tasks:
                        seed = fit_seed(planned.seed, replicate, fold)
                        tasks[trial] = Task(trial, identity, replicate, fold, seed)
        return sorted(tasks.values(), key=lambda t: (t.replicate, t.replicate + t.fold > 0))

    def setups(self, configs: Iterable[str]) -> dict[str, Setup]:
        """Download and read the vectors that these configs need, and say how well they fit."""
        rows: dict[tuple[int, str], Rows] = {}
        setups = {}
        for identity in dict.fromkeys(configs):
            planned = self.configs[identity]
            dataset, parts = planned.dataset, []
            for source in planned.vectors:
                if (key := (id(dataset), source.identity)) not in rows:
                    rows[key] = source.rows(dataset.corpus.vocabulary)
                    sentence, worrying = coverage(source, rows[key], dataset.corpus)
                    for note in rows[key].notes:
                        log.warning("%s", note)
                    level = logging.WARNING if worrying else logging.INFO
                    log.log(level, "%s: %s", dataset.name, sentence)
                parts.append(rows[key])
            setups[identity] = Setup(planned.model, planned.settings, dataset, planned.folds, parts)
        return setups


def prepare(request: Request, *, save: bool = False) -> Work:
    """Check everything that needs neither Ray, MLflow nor vectors, and say how data was read.

    With `save`, the study that is made for a labelled file is written out as YAML.
    """
    if is_study(request.study):
        if request.columns:
            raise InputError(
                "--text and --label are for a labelled file. In a study they are keys of `data`: "
                "try --set data.text=COLUMN."
            )
        return _expand(load_studies(request.study, request.overrides))
    work = _expand(starter_study(request))
    if not (save and isinstance(request.study, str | os.PathLike)):
        return work
    path = save_starter(work.suite.studies[0])
    log.info("The study is saved as %s, for you to edit and run again.", path)
    (plan,), command = work.plans, shlex.join(["knobwise", "run", str(path)])
    return Work(work.suite, [Plan(replace(plan.manifest, command=command), plan.configs)])


def init_study(request: Request, path: Path | None) -> Path:
    """Check and save the study for a labelled file."""
    if is_study(request.study):
        raise InputError(f"{request.study} is a study already. Name a labelled file instead.")
    return save_starter(prepare(request).suite.studies[0], path)


def _expand(suite: Suite) -> Work:
    sources = Sources()
    plans = [expand(study, sources) for study in suite.studies]
    for dataset in sources.datasets.values():
        size = f"{counted(len(dataset), 'example')} in {len(dataset.classes):,} classes."
        log.info("%s: %s", dataset.name, " ".join([size, *dataset.notes]))
        for warning in dataset.warnings:
            log.warning("%s: %s", dataset.name, warning)
    return Work(suite, plans)
