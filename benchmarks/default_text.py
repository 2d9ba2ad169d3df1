"""The default path on a text file, `run` and then `export`, against two ten-line scripts.

    python -m benchmarks.default_text DATA --rows N --held-out N [--splits 0 1 2]

DATA is a labelled file or a named set. For each split the commands get a CSV of N rows, a new store
and an empty cache of embeddings. All three are scored on the held-out rows, which none has seen.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from knobwise.data.source import DataSource, load_dataset
from knobwise.exported.predictor import Predictor

MOST_POINTS, MOST_CPU_SECONDS = 0.5, 2 * 5 * 60


def command(folder: str, *arguments: str) -> tuple[Any, float, float]:
    """Its JSON, its CPU seconds and its seconds on the clock."""
    own = {"KNOBWISE_HOME": f"{folder}/store", "KNOBWISE_CACHE": f"{folder}/cache"}
    cpu, began = sum(os.times()[2:4]), time.monotonic()
    words = [sys.executable, "-m", "knobwise", *arguments, "--json"]
    done = subprocess.run(
        words, cwd=folder, env=os.environ | own, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout), sum(os.times()[2:4]) - cpu, time.monotonic() - began


def ours(train: pd.DataFrame, test: pd.DataFrame, flags: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(f"{folder}/texts.csv", index=False)
        report, cpu, clock = command(folder, "run", "texts.csv", *flags)
        export, _, _ = command(folder, "export", "texts.yaml", "--out", "model")
        labels = Predictor(f"{folder}/model").predict(test["text"])["label"]
    print(report["answer"][0], file=sys.stderr)
    return {
        "model": export["model"],
        "chosen by": export["chosen_by"],
        "trials": report["trials"]["trained"],
        "CPU s": cpu,
        "clock s": clock,
        "knobwise": 100 * np.mean(labels.astype(str) == test["label"]),
    }


def scripts(train: pd.DataFrame, test: pd.DataFrame, encoded: dict[str, Any]) -> dict[str, float]:
    tfidf = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=1000))
    tfidf.fit(train["text"], train["label"])
    if new := sorted({*train["text"], *test["text"]} - encoded.keys()):
        encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
        encoded.update(zip(new, encoder.encode(new), strict=True))
    known, unknown = ([encoded[text] for text in part["text"]] for part in (train, test))
    head = LogisticRegression(C=10, max_iter=1000).fit(known, train["label"])
    return {
        "TF-IDF": 100 * tfidf.score(test["text"], test["label"]),
        "MiniLM": 100 * head.score(unknown, test["label"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data")
    parser.add_argument("--rows", type=int, required=True)
    parser.add_argument("--held-out", type=int, required=True)
    parser.add_argument("--splits", type=int, nargs="+", default=[0, 1, 2], help="their seeds")
    parser.add_argument(
        "--in-process", action="store_true", help="so that the CPU time includes the fits'"
    )
    options = parser.parse_args()
    dataset = load_dataset(DataSource.of(path=options.data), base=Path(), seed=0)
    frame = pd.DataFrame(
        {"text": dataset.texts, "label": np.array(dataset.classes)[dataset.labels]}
    )
    rows, encoded = {}, {}
    for seed in options.splits:
        sizes = {"train_size": options.rows, "test_size": options.held_out}
        train, test = train_test_split(frame, **sizes, stratify=frame["label"], random_state=seed)
        flags = ["--in-process"] if options.in_process else []
        rows[seed] = ours(train, test, flags) | scripts(train, test, encoded)
        print(seed, rows[seed], file=sys.stderr)
    table = pd.DataFrame.from_dict(rows, orient="index")
    means = table.mean(numeric_only=True)
    print(table.round(2).to_string(), means.round(2).to_string(), sep="\n\n")
    behind = means[["TF-IDF", "MiniLM"]].max() - means["knobwise"]
    sys.exit(int(behind > MOST_POINTS or table["CPU s"].max() > MOST_CPU_SECONDS))


if __name__ == "__main__":
    main()
