"""Trials a second, from scheduling to a finished run in the embedded MLflow, beside bare Ray Tune.

    python -m benchmarks.throughput [--trials 10000] [--folder DIR]

The model only guesses, so all the time is overhead. Run it on a quiet machine.
"""

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from knobwise.cluster.environment import driver_environment, make_scratch_folder

FOLDS = LEVELS = 10
WINDOW = 1000
MODEL = """
def fit(settings, trial):
    return [trial.classes[0]] * len(trial.test)
"""


class Sample(NamedTuple):
    seconds: float
    finished: int
    megabytes: float
    """Of the command and its Tune driver together."""
    command_seconds: float
    driver_seconds: float
    """Processor time."""


def write_study(folder: Path, trials: int) -> None:
    rows = "".join(f"text {row},{row % 2}\n" for row in range(1000))
    (folder / "data.csv").write_text(f"text,label\n{rows}")
    (folder / "model.py").write_text(MODEL)
    (folder / "study.yaml").write_text(
        "{data: data.csv, model: 'model.py:fit', baseline: {knob: 0}, "
        f"factors: {{knob: {list(range(1, LEVELS))}}}, replicates: {trials // (FOLDS * LEVELS)}}}"
    )


def finished_trials(database: Path, *, exactly: bool = False) -> int:
    """A count would read every run, every second. All but the study's own few are trials."""
    query = f"SELECT max(0, IFNULL(max(rowid), 0) - {LEVELS + 1}) FROM runs"
    if exactly:
        query = "SELECT count(*) FROM runs WHERE status = 'FINISHED' AND name LIKE 'replicate %'"
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return connection.execute(query).fetchone()[0]


def watch_a_run(trials: int, keep: Path | None) -> list[Sample]:
    samples = []
    with tempfile.TemporaryDirectory() as name:
        (folder := (keep or Path(name)).resolve()).mkdir(exist_ok=True)
        write_study(folder, trials)
        environment = {**os.environ, "KNOBWISE_HOME": str(folder), "MLFLOW_TRACKING_URI": ""}
        command = psutil.Popen(
            [sys.executable, "-m", "knobwise", "run", str(folder / "study.yaml")],
            env=environment,
            stdout=subprocess.DEVNULL,
        )
        while command.poll() is None:
            time.sleep(1)
            with suppress(psutil.Error, sqlite3.OperationalError):  # it is starting or ending
                both = [command, *command.children()][:2]
                memory = sum(process.memory_info().rss for process in both) / 2**20
                own, driver = (sum(process.cpu_times()[:2]) for process in (both[0], both[-1]))
                done = finished_trials(folder / "mlflow.db")
                samples.append(Sample(time.monotonic(), done, memory, own, driver))
        if command.returncode or finished_trials(folder / "mlflow.db", exactly=True) != trials:
            raise SystemExit("The run did not finish all its trials.")
    return samples


def bare_tune(scratch: str) -> None:
    """Print the rate of trials that do nothing, on reused workers and with no logging."""
    import ray
    from ray import tune

    class Nothing(tune.Trainable):
        def step(self) -> dict[str, Any]:
            return {"done": True, "at": time.time()}

        def reset_config(self, new_config: dict[str, Any]) -> bool:
            return True

    ray.init(address="local", include_dashboard=False, _temp_dir=scratch)
    results = tune.Tuner(
        Nothing,
        tune_config=tune.TuneConfig(num_samples=WINDOW, reuse_actors=True),
        run_config=tune.RunConfig(
            storage_path=scratch,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        ),
    ).fit()
    times = [result.metrics["at"] for result in results]
    print((len(times) - 1) / (max(times) - min(times)))


def bare_rate() -> float:
    scratch = make_scratch_folder()
    try:
        output = subprocess.check_output(
            [sys.executable, "-m", "benchmarks.throughput", "--bare", str(scratch)],
            env=driver_environment(scratch, embedded=True),
            stderr=subprocess.DEVNULL,
        )
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return float(output.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=10_000, help="a multiple of 1,000")
    parser.add_argument("--folder", type=Path, help="keep the store there")
    parser.add_argument("--bare", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.bare:
        bare_tune(options.bare)
        return
    samples, trials = watch_a_run(options.trials, options.folder), options.trials
    seconds, finished, memory, own, driver = np.array(samples).T
    begun, ended = np.flatnonzero(finished)[0] - 1, np.argmax(finished)
    counts, times = finished[begun : ended + 1], seconds[begun : ended + 1]
    marks = np.interp(np.linspace(0, trials, 11), counts, times)
    rate, bare = trials / (marks[-1] - marks[0]), bare_rate()
    print(f"knobwise, trials a second   {rate:.1f}")
    print(
        f"  for each tenth            {' '.join(f'{r:.1f}' for r in trials / 10 / np.diff(marks))}"
    )
    print(f"bare Ray Tune               {bare:.1f} (ratio {rate / bare:.2f})")
    print(
        f"command and driver, MB      {memory[finished <= WINDOW].max():.0f} in the first thousand"
    )
    print(f"                            {memory[finished < trials].max():.0f} before the report")
    print(f"                            {memory.max():.0f} at most")
    print(f"after the last trial, s     {seconds[-1] - marks[-1]:.0f}")
    for name, used in (("command", own), ("driver", driver)):
        print(f"{name + ', ms a trial':28}{1000 * (used[begun:].max() - used[begun]) / trials:.0f}")


if __name__ == "__main__":
    main()
