"""Where a fit's time goes, and the rate of its matrix product beside this core's best.

python -m benchmarks.matrix_product [--data FOLDER] [--sets mr cr]
"""

import argparse
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks import sentence_sets
from knobwise.text.cnn.cpu import adadelta, maxima, sparse
from knobwise.text.cnn.cpu.memory import whole_lines, widened, zeros
from knobwise.text.cnn.cpu.product import Multiplier
from knobwise.text.cnn.cpu.simd import LANES, fma, loader, store
from knobwise.text.cnn.model import CNN
from knobwise.trainable.contract import Trial

PARTS = {
    "product": (Multiplier, "times_transposed"),
    "pooling": (maxima, "pick_local_maxima"),
    "filters' update": (sparse, "update_filters"),
    "vectors' gradient": (sparse, "add_to_vector_gradients"),
    "vectors' update": (adadelta, "update_words"),
}
_load_four = loader(4 * LANES)


@numba.njit
def _multiply_add(sums: np.ndarray, repeats: int) -> None:
    """Twelve registers of independent sums, and no memory access: no product can be faster."""
    a, b, c = _load_four(sums, 0, 0), _load_four(sums, 1, 0), _load_four(sums, 2, 0)
    for _ in range(repeats):
        a, b, c = fma(a, 0.5, 1), fma(b, 0.5, 1), fma(c, 0.5, 1)
    store(sums, 0, 0, a + b + c)


def best_gflops(work: Callable[[], object], operations: int) -> float:
    seconds = []
    for _ in range(200):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return operations / min(seconds) / 1e9


def candidates(words: int, rows: int, width: int) -> dict[str, Callable[[], object]]:
    """Ways to multiply (words, width) by (rows, width) transposed, with their inputs in place."""
    random = np.random.default_rng(0)
    a, b = (random.random((count, width), np.float32) for count in (words, rows))
    out = np.empty((words, rows), np.float32)
    ours = (widened(a), widened(b), zeros(words, whole_lines(rows) | 16), width)
    multiplier, tensors = Multiplier(), (torch.from_numpy(a), torch.from_numpy(b))
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    ways: dict[str, Callable[[], object]] = {
        "knobwise": lambda: multiplier.times_transposed(*ours),
        f"numpy ({', '.join(kernels)})": lambda: np.dot(a, b.T, out=out),
        "torch": lambda: torch.nn.functional.linear(*tensors),
    }
    if torch.backends.mkldnn.is_available():
        blocked = [tensor.to_mkldnn() for tensor in tensors]
        ways["torch's oneDNN"] = lambda: torch.nn.functional.linear(*blocked)
    return ways


def profile(settings: dict[str, object], trial: Trial) -> tuple[list[float], float]:
    """The share of a short fit that each of `PARTS` takes, and the product's GFLOP/s."""
    seconds, operations = dict.fromkeys(PARTS, 0.0), 0

    def timed(part: str, function: Callable[..., None]) -> Callable[..., None]:
        def call(*arguments: Any) -> None:
            nonlocal operations
            start = time.perf_counter()
            function(*arguments)
            seconds[part] += time.perf_counter() - start
            if part == "product":
                _, a, b, _, inner = arguments
                operations += 2 * len(a) * len(b) * inner

        return call

    CNN().warm_up(settings, "cpu")
    with ExitStack() as stack:
        for part, (owner, name) in PARTS.items():
            stack.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        start = time.perf_counter()
        CNN().fit({**settings, "epochs": 5}, trial)
        whole = time.perf_counter() - start
    return [one / whole for one in seconds.values()], operations / seconds["product"] / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    sentence_sets.add_data_option(parser)
    parser.add_argument(
        "--sets", nargs="*", choices=sentence_sets.SETS, default=["mr", "trec", "mpqa"]
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)

    sums, repeats = zeros(3, 4 * LANES), 500_000
    peak = best_gflops(lambda: _multiply_add(sums, repeats), 2 * sums.size * repeats)
    print("| 500 x 300 times 300 x 500 | GFLOP/s | of the peak |\n|---|--:|--:|")
    print(f"| peak: multiply-adds in registers | {peak:.0f} | |")
    for name, work in candidates(500, 500, 300).items():
        rate = best_gflops(work, 2 * 500 * 500 * 300)
        print(f"| {name} | {rate:.0f} | {rate / peak:.0%} |")

    print(f"\n| set | {' | '.join(PARTS)} | the product's GFLOP/s | of the peak |")
    print("|---|" + "--:|" * (len(PARTS) + 2))
    for name in options.sets:
        trial = sentence_sets.trial_of(sentence_sets.load(name, options.data))
        for static in (False, True):
            shares, rate = profile({"static": static}, trial)
            cells = [*(f"{share:.0%}" for share in shares), f"{rate:.0f}", f"{rate / peak:.0%}"]
            print(f"| {name}{', static' if static else ''} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
