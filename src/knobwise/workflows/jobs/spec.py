"""What a job is to do, with nothing in it that points to the submitter's disk."""

import io
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle

from knobwise.budget import deadline_in
from knobwise.designs.search.design import SearchDesign
from knobwise.designs.suite import Suite
from knobwise.options import RunOptions
from knobwise.runner import RunProgress
from knobwise.trainable.model import Model
from knobwise.trainable.user.carried import Carried
from knobwise.workflows.jobs.status import StatusPrinter
from knobwise.workflows.run import FinishedRun, run_study
from knobwise.workflows.tune import FinishedSearch, run_search


class PickledSpec(NamedTuple):
    content: bytes
    has_function: bool
    """Whether a model travels as bytecode."""
    can_use_gpu: bool


@dataclass(frozen=True)
class JobSpec:
    design: Suite | SearchDesign
    options: RunOptions
    retrain: bool = False
    seconds: float | None = None
    """A study's budget, from the job's start or from the end of an outage of MLflow."""

    def run(self, printer: StatusPrinter) -> FinishedRun | FinishedSearch:
        def show(progress: RunProgress) -> None:
            seconds = progress.seconds_left and round(progress.seconds_left)
            printer.update(**vars(progress) | {"seconds_left": seconds})

        if isinstance(self.design, SearchDesign):
            return run_search(self.design, self.options, show)
        deadline = deadline_in(self.seconds)
        run = run_study(self.design, self.options, show, retrain=self.retrain, deadline=deadline)
        counts = run.report.counts  # the report knows better than the progress
        printer.update(failed=counts["failed"], found=max(counts["finished"] - run.trained, 0))
        return run

    def pickled(self) -> PickledSpec:
        """This loads the resources."""
        file = io.BytesIO()
        pickler = _Pickler(file)
        pickler.dump(self)
        return PickledSpec(file.getvalue(), pickler.saw_function, pickler.saw_gpu_model)


class _Pickler(cloudpickle.Pickler):
    saw_function = saw_gpu_model = False

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Model):
            value.pack()
            self.saw_gpu_model |= value.gpu
        self.saw_function |= isinstance(value, Carried) and value.has_bytecode
        return super().reducer_override(value)
