"""The time and the memory of `knobwise report` on 10,000 trials.

    python -m benchmarks.report [--against CHECKOUT] [--folder DIR]

The store is filled with simulated trials of the size of the CNN's on MR (1,000 test examples,
three curves of 25 epochs) through the product's own writer. With `--folder` it is kept for the
next time. `--against` names a checkout of another release, which fills a store of its own and takes
turns with this one. A time is the median of five, from the page cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from knobwise.tracking import Location, Store
from tests.analysis.simulate import simulate
from tests.tracking.filling import fill

FOLDS = REPLICATES = 10
TRIALS = 10_000


def make_store(home: Path, trials: int) -> None:
    levels = {str(level): -level / 20 for level in range(1, trials // (FOLDS * REPLICATES))}
    record = simulate(
        {"maps": levels}, examples=10_000, replicates=REPLICATES, folds=FOLDS, epochs=25
    )
    fill(Store.open(Location(home)), record, metrics=False)
    (home / "filled").touch()


def python_in(checkout: Path) -> dict[str, Any]:
    """`Popen`'s arguments for this checkout's code."""
    environment = {**os.environ, "PYTHONPATH": str(checkout / "src"), "MLFLOW_TRACKING_URI": ""}
    return {"cwd": checkout, "env": environment}


def measure(checkout: Path, home: Path) -> tuple[float, float]:
    """The whole command's seconds and peak megabytes."""
    command = [sys.executable, "-m", "knobwise", "report", "simulated"]
    options = python_in(checkout)
    options["env"]["KNOBWISE_HOME"] = str(home)
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The report failed.")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--fill", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fill:
        make_store(options.folder, options.fill)
        return
    checkouts = {"this": Path(__file__).parents[1], "against": options.against}
    with tempfile.TemporaryDirectory() as scratch:
        folder, homes = (options.folder or Path(scratch)).resolve(), {}
        for name, checkout in checkouts.items():
            if checkout:
                homes[checkout.resolve()] = home = folder / f"{name}-{TRIALS}"
                if not (home / "filled").exists():
                    # In another process, as a child's peak memory starts from its parent's.
                    fill = ["-m", "benchmarks.report", f"--folder={home}", f"--fill={TRIALS}"]
                    subprocess.run(
                        [sys.executable, *fill], check=True, **python_in(checkout.resolve())
                    )
        rounds = [[measure(*each) for each in homes.items()] for _ in range(5)]
    times = []
    for name, own in zip(checkouts, zip(*rounds, strict=True), strict=False):
        seconds, megabytes = map(median, zip(*own, strict=True))
        times.append(seconds)
        print(f"{name:8}{seconds:5.1f} s {megabytes:5.0f} MB   this / it: {times[0] / seconds:.2f}")


if __name__ == "__main__":
    main()
