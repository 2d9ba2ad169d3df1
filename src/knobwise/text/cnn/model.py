"""The model `cnn`: one training protocol for every engine. This loads neither torch nor numba."""

import logging
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from knobwise.errors import InputError
from knobwise.text import networks
from knobwise.text.cnn.draws import Draws, mask_bytes
from knobwise.text.cnn.engine import Engine, FitInputs
from knobwise.text.cnn.network import Network, Weights, initial_weights
from knobwise.text.cnn.settings import KEYS, CnnSettings
from knobwise.text.corpus import Corpus, Tokens
from knobwise.text.model import TextModel, vector_width
from knobwise.text.patience import EarlyStopping, accuracy_and_loss, expected_epochs
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.model import Settings
from knobwise.trainable.resource import Resources

log = logging.getLogger(__name__)

_MOST_MASK_BYTES = 2**30


class CNN(TextModel):
    name = "cnn"
    version = "1"
    saved_model = "knobwise.text.saved.networks:SavedCnn"
    gpu = True

    def __init__(self, engine: type[Engine] | None = None) -> None:
        """Without an `engine`, each fit gets the fastest for its device."""
        self._engine = engine

    def accepts(self, key: str) -> bool:
        return key in KEYS

    def resolve(self, settings: Settings) -> dict[str, Any]:
        return CnnSettings.parse(settings).as_json()

    def fit(self, settings: Settings, trial: Trial) -> Result:
        """Train, go back to the epoch that did best on validation, and predict the test texts."""
        parsed, draws = CnnSettings.parse(settings), Draws(trial.seed)
        inputs, start = prepare(parsed, trial, draws)
        with self._open(inputs, start) as engine:
            del start
            best_epoch = _train(engine, inputs.network, trial, draws)
            engine.restore()
            logits = engine.logits(trial.test.tokens)
            weights = engine.weights()
        if not np.isfinite(logits).all():
            raise networks.DivergedError(_divergence(parsed, "on the test texts"))
        return Result(
            labels=[trial.classes[index] for index in logits.argmax(axis=1)],
            probabilities=networks.probabilities_of(logits),
            parameters=weights.trained_count(parsed.static),
            model=weights,
            best_epoch=best_epoch,
            engine=engine.name,
        )

    def warm_up(self, settings: Settings, device: str) -> None:
        """Take an engine through each of its calls, on a tiny network of the same kind."""
        parsed, corpus = CnnSettings.parse(settings), Corpus.of([["a", "b"]] * 16)
        tiny = replace(parsed, maps=4, activation="tanh", dropout=0.25, batch_size=16)
        network = Network(tiny, classes=2, longest=corpus.longest)
        draws, words = Draws(0), len(corpus.vocabulary)
        vectors = words if tiny.one_hot else np.eye(words, k=-1, dtype=np.float32)
        inputs = FitInputs(network, corpus.tokens, np.zeros(16, np.int64), device)
        with self._open(inputs, initial_weights(network, vectors, draws.weights)) as engine:
            # The first step's gradient is empty and the second's is dense: two paths to compile.
            for _ in range(2):
                engine.train(draws.epoch(network, 16))
            engine.checkpoint()
            engine.restore()
            engine.logits(corpus.tokens)
            engine.weights()

    def estimate_seconds(self, settings: Settings, trial: Trial) -> float:
        self.warm_up(settings, trial.device)
        parsed, draws = CnnSettings.parse(settings), Draws(trial.seed)
        inputs, weights = prepare(parsed, trial, draws)
        start = networks.clock(trial.device)
        with self._open(inputs, weights) as engine:
            setup = networks.clock(trial.device) - start

            def train(order: np.ndarray) -> None:
                engine.train(replace(draws.epoch(inputs.network, len(order)), order=order))

            epoch = networks.training_seconds(train, trial, parsed.batch_size)
            scoring = networks.scoring_seconds(engine.logits, trial, sample_size=200)
        epochs = expected_epochs(parsed.epochs, parsed.patience)
        scored = epochs * len(trial.validation) + len(trial.test)
        return setup + epochs * epoch + scored * scoring

    def gpu_bytes(self, settings: Settings, trial: Trial, resources: Resources) -> int:
        from knobwise.text.cnn.gpu.memory import gpu_bytes

        return gpu_bytes(CnnSettings.parse(settings), trial, vector_width(resources))

    def _open(self, inputs: FitInputs, weights: Weights) -> closing[Engine]:
        engine_type = self._engine or _engine_for(inputs.device)
        return closing(engine_type(inputs, weights))


def _engine_for(device: str) -> type[Engine]:
    """The fastest engine for a device, or the reference if KNOBWISE_ENGINE asks for it."""
    if networks.reference_is_forced():
        from knobwise.text.cnn.reference import ReferenceEngine

        return ReferenceEngine
    if device == "cpu":
        from knobwise.text.cnn.cpu.engine import CpuEngine

        return CpuEngine
    from knobwise.text.cnn.gpu.engine import GpuEngine

    return GpuEngine


def prepare(settings: CnnSettings, trial: Trial, draws: Draws) -> tuple[FitInputs, Weights]:
    """An engine's inputs and initial weights for this trial."""
    network = Network(settings, len(trial.classes), trial.longest)
    _check_size(network, len(trial.train))
    vectors = len(trial.vocabulary) if settings.one_hot else trial.vectors().table
    inputs = FitInputs(network, trial.train.tokens, trial.train.targets, trial.device)
    return inputs, initial_weights(network, vectors, draws.weights)


def predict(settings: CnnSettings, weights: Weights, tokens: Tokens, longest: int) -> np.ndarray:
    """Class probabilities from a fit's weights, on the CPU. `longest` is that of the fit's trial.

    Every pooling but 1-max reads only the first `longest` tokens of a text.
    """
    from knobwise.text.cnn.cpu.engine import CpuEngine

    network = Network(replace(settings, static=True), len(weights.softmax), longest)
    nothing = np.arange(0)
    logits = CpuEngine(FitInputs(network, tokens.take(nothing), nothing), weights).logits(tokens)
    return networks.probabilities_of(logits)


def _train(engine: Engine, network: Network, trial: Trial, draws: Draws) -> int:
    """Run the epochs and return the best. The later wins a tie, so with no validation the last."""
    best_epoch, most_correct, targets = 0, 0, trial.validation.targets
    stopping = EarlyStopping(network.settings.patience)
    for epoch in range(1, network.settings.epochs + 1):
        score = engine.train(draws.epoch(network, len(trial.train)))
        logits = engine.logits(trial.validation.tokens)
        if not (np.isfinite(score.loss) and np.isfinite(logits).all()):
            problem = _divergence(network.settings, f"in epoch {epoch}")
            if not best_epoch:
                raise networks.DivergedError(problem)
            log.warning("%s This fit keeps epoch %d.", problem, best_epoch)
            break
        correct = int((logits.argmax(axis=1) == targets).sum())
        trial.log(epoch, train_loss=score.loss, train_accuracy=score.accuracy)
        if len(logits):
            trial.log(epoch, validation_accuracy=correct / len(logits))
        if correct >= most_correct:
            best_epoch, most_correct = epoch, correct
            engine.checkpoint()
        if len(logits) and stopping.should_stop(*accuracy_and_loss(logits, targets)):
            break
    return best_epoch


def _divergence(settings: CnnSettings, where: str) -> str:
    return (
        f"The CNN diverged {where}: its outputs are no longer finite numbers. Word vectors with "
        f"very large values can cause this, more so with an unbounded activation (this config "
        f"has {settings.activation})."
    )


def _check_size(network: Network, examples: int) -> None:
    pooling = network.settings.pooling
    too_many = examples * mask_bytes(network.features) > _MOST_MASK_BYTES
    if pooling.kind.startswith("local") and too_many:
        raise InputError(
            f"Pooling {pooling} pads every text to the longest, which has {network.longest:,} "
            f"tokens. That makes {network.features:,} features for each of {examples:,} training "
            "texts, which is too many. Shorten the longest texts, use a larger pool or fewer "
            "maps, or use max, k-max or average pooling."
        )
