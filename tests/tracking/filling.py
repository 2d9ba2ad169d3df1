"""Put a simulated study into a store, the way a run would."""

from contextlib import contextmanager
from dataclasses import replace

from knobwise.records import TrialRecord
from knobwise.tracking.experiment import Experiment
from knobwise.tracking.pending import PendingRun
from knobwise.tracking.writer import Writer


@contextmanager
def writing(store):
    writer = Writer(store)
    writer.start()
    try:
        yield writer
    finally:
        writer.close()


def pending_runs(store, record):
    """Registers the study, and gives a run for each trial that has a result."""
    experiment, results = Experiment.register(store, record.manifest), {}
    results.update(record.failures, **record.outcomes)
    return [
        PendingRun.of(
            TrialRecord(trial, config, replicate, fold, results[trial], {"test_accuracy": 0}),
            record.manifest.name,
            experiment.config_run(config.id),
        )
        for config in record.manifest.configs.values()
        for replicate, trials in enumerate(config.trials)
        for fold, trial in enumerate(trials)
        if trial in results
    ]


def fill(store, record, *, metrics=True):
    """A report reads no MLflow metrics, and they take most of the time to write."""
    with writing(store) as writer:
        for run in pending_runs(store, record):
            writer.send(run if metrics else replace(run, metrics=[]))
