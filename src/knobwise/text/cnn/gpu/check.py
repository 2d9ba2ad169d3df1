"""A short check that the GPU engine follows the reference on this machine."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from knobwise.text.cnn.draws import Draws
from knobwise.text.cnn.engine import FitInputs
from knobwise.text.cnn.gpu.engine import GpuEngine
from knobwise.text.cnn.network import Network, initial_weights
from knobwise.text.cnn.reference import ReferenceEngine
from knobwise.text.cnn.settings import CnnSettings
from knobwise.text.corpus import Corpus

TOLERANCE = 1e-4


def distance_from_reference(device: str) -> tuple[str, float]:
    """The engine's name, and how far its logits are from the reference's after 20 steps."""
    random, draws = np.random.default_rng(0), Draws(0)
    lengths = random.integers(1, 12, size=60)
    corpus = Corpus.of([f"w{word}" for word in random.integers(40, size=n)] for n in lengths)
    settings = CnnSettings.parse(
        {"regions": [2, 3], "maps": 8, "batch_size": 6, "activation": "tanh"}
    )
    network = Network(settings, classes=3, longest=corpus.longest)
    vectors = random.uniform(-0.5, 0.5, (len(corpus.vocabulary), 16)).astype(np.float32)
    vectors[0] = 0
    inputs = FitInputs(network, corpus.tokens, random.integers(3, size=len(lengths)))
    start = initial_weights(network, vectors, draws.weights)
    reference = ReferenceEngine(inputs, start.copy())
    with closing(GpuEngine(replace(inputs, device=device), start)) as engine:
        for _ in range(2):
            epoch = draws.epoch(network, len(lengths))
            engine.train(epoch)
            reference.train(epoch)
        apart = np.abs(engine.logits(corpus.tokens) - reference.logits(corpus.tokens))
        return engine.name, float(apart.max())
