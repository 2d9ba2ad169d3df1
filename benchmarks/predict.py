"""Sentences a second that an exported model labels on one core.

    python -m benchmarks.predict --data FOLDER --vectors FILE

Each model is trained briefly on half of MR and labels the other half, so it meets new words as
often as it would in use. The time is processor time, from strings to a frame of answers.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

import knobwise
from benchmarks.sentence_sets import add_data_option, load

_MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "cnn": ("cnn", {"epochs": 1}),
    "cnn, one-hot": ("cnn", {"epochs": 1, "vectors": "one-hot"}),
    "cnn, k-max:5": ("cnn", {"epochs": 1, "pooling": "k-max:5"}),
    "linear": ("linear", {}),
    "linear, RBF SVM": ("linear", {"features": "vectors"}),
    "lim": ("lim", {"epochs": 1}),
    "lim, one-way LSTM": ("lim", {"epochs": 1, "recurrence": "one-way"}),
}


def seconds(call: Callable[..., Any], *arguments: Any) -> float:
    """The median of five calls."""
    times = []
    for _ in range(5):
        start = time.process_time()
        call(*arguments)
        times.append(time.process_time() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--vectors", default="random", help="a name or a file (default: random)")
    arguments = parser.parse_args()
    corpus, labels = load("mr", arguments.data)
    words, tokens = corpus.vocabulary, corpus.tokens
    texts = [" ".join(words[word] for word in tokens[text]) for text in range(len(tokens))]
    known, new = pd.DataFrame({"text": texts, "label": labels})[::2], texts[1::2]

    print(f"{'model':<20}{'sentences/s':>12}{'one text, ms':>14}{'load, s':>9}")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        os.environ.update(KNOBWISE_HOME=folder, MLFLOW_TRACKING_URI="", OMP_NUM_THREADS="1")
        out = Path(folder, "export")
        for name, (model, settings) in _MODELS.items():
            baseline = {"vectors": arguments.vectors} | settings
            knobwise.export({"data": known, "model": model, "baseline": baseline}, out)
            predict = knobwise.load(out).predict
            predict(new)  # compiles the kernels
            rate, one = len(new) / seconds(predict, new), 1000 * seconds(predict, new[0])
            print(f"{name:<20}{rate:>12,.0f}{one:>14.1f}{seconds(knobwise.load, out):>9.2f}")


if __name__ == "__main__":
    main()
