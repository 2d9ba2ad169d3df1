"""What a study of quick fits costs beyond the fits, beside `GridSearchCV(n_jobs=2)`.

    python -m benchmarks.quick_fits [--rounds 5]

Both fit a decision tree on scikit-learn's digits, read from a CSV file: 30 depths on 10 folds.
Each is a whole command, and knobwise starts with no store. The rivals take turns, and a figure is
the median of the rounds. Run it on a quiet machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from sklearn.datasets import load_digits

DEPTHS = list(range(1, 31))
STUDY = f"""
data: {{path: digits.csv, label: target}}
model: sklearn.tree:DecisionTreeClassifier
baseline: {{max_depth: {DEPTHS[9]}}}
factors: {{max_depth: {DEPTHS}}}
replicates: 1
folds: 10
"""
GRID_SEARCH = f"""
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

table = pd.read_csv("digits.csv")
grid = {{"max_depth": {DEPTHS}}}
search = GridSearchCV(DecisionTreeClassifier(), grid, cv=10, n_jobs=2, refit=False)
print(search.fit(table.drop(columns="target"), table["target"]).best_params_)
"""
TWO_CALLS = """
import time
import knobwise

for depths in ([3, 4, 5], [6, 7, 8]):
    study = {"data": {"path": "digits.csv", "label": "target"}, "replicates": 1, "folds": 5}
    study |= {"model": "sklearn.tree:DecisionTreeClassifier", "name": f"from {depths[0]}"}
    study |= {"baseline": {"max_depth": depths[0]}, "factors": {"max_depth": depths}}
    began = time.perf_counter()
    assert knobwise.run(study).attrs["trials"]["trained"] == 15
    print(time.perf_counter() - began)
"""


def write_files(folder: Path) -> None:
    load_digits(as_frame=True).frame.to_csv(folder / "digits.csv", index=False)
    (folder / "study.yaml").write_text(STUDY)


def python(folder: Path, *arguments: str) -> tuple[float, str]:
    """The seconds and the output of a command that has a new store."""
    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, "KNOBWISE_HOME": home, "MLFLOW_TRACKING_URI": ""}
        began = time.perf_counter()
        ended = subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True
        )
        seconds = time.perf_counter() - began
    if ended.returncode:
        raise SystemExit(ended.stderr.decode())
    return seconds, ended.stdout.decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = []
    with tempfile.TemporaryDirectory() as name:
        write_files(folder := Path(name))
        run = ("-m", "knobwise", "run", "study.yaml")
        for _ in range(parser.parse_args().rounds):
            commands = (("-c", GRID_SEARCH), run, (*run, "--in-process"))
            calls = map(float, python(folder, "-c", TWO_CALLS)[1].split())
            rounds.append([*(python(folder, *command)[0] for command in commands), *calls])
    grid, ours, in_process, first, second = map(median, zip(*rounds, strict=True))
    print(f"300 fits, GridSearchCV(n_jobs=2)  {grid:5.1f} s")
    print(f"  knobwise run                    {ours:5.1f} s (ratio {ours / grid:.2f})")
    print(f"  knobwise run --in-process       {in_process:5.1f} s (ratio {in_process / grid:.2f})")
    print(f"15 fits from Python, first call   {first:5.1f} s")
    print(f"  15 others, second call          {second:5.1f} s (ratio {second / first:.2f})")


if __name__ == "__main__":
    main()
