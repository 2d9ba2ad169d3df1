"""The model `lim`: one training protocol for both engines. This loads neither torch nor numba."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from knobwise.errors import InputError
from knobwise.text import networks
from knobwise.text.cnn.draws import Draws
from knobwise.text.corpus import Corpus, Tokens
from knobwise.text.lim.network import Weights, branches_of, dropout_bits, initial_weights, shapes
from knobwise.text.lim.settings import KEYS, LimSettings
from knobwise.text.model import TextModel, vector_width
from knobwise.text.patience import EarlyStopping, accuracy_and_loss, expected_epochs
from knobwise.trainable.contract import Result, Trial
from knobwise.trainable.model import Settings
from knobwise.trainable.resource import Resources

if TYPE_CHECKING:
    from knobwise.text.lim.cpu.engine import CpuEngine
    from knobwise.text.lim.reference import ReferenceEngine

_CUDA_CONTEXT_BYTES = 2**30
"""An allowance for the context, the libraries' kernels and cuDNN's workspace."""


class LIM(TextModel):
    name = "lim"
    version = "1"
    saved_model = "knobwise.text.saved.networks:SavedLim"
    gpu = True

    def accepts(self, key: str) -> bool:
        return key in KEYS

    def resolve(self, settings: Settings) -> dict[str, Any]:
        return LimSettings.parse(settings).as_json()

    def fit(self, settings: Settings, trial: Trial) -> Result:
        """Train, and predict with the last epoch's weights, or with `patience` the best one's."""
        parsed, draws = LimSettings.parse(settings), Draws(trial.seed)
        vectors = trial.vectors().table
        start = initial_weights(parsed, vectors.shape[1], len(trial.classes), draws.weights)
        engine = _engine(parsed, start, vectors, trial.device)
        best_epoch, best = _train(engine, parsed, trial, draws)
        if best:
            engine = _engine(parsed, best, vectors, trial.device)
        logits, weights = engine.logits(trial.test.tokens), engine.weights()
        if not np.isfinite(logits).all():
            raise _diverged(parsed, "on the test texts")
        return Result(
            labels=[trial.classes[index] for index in logits.argmax(axis=1)],
            probabilities=networks.probabilities_of(logits),
            parameters=sum(values.size for values in weights.values()),
            model=weights,
            best_epoch=best_epoch,
            engine=engine.name,
        )

    def warm_up(self, settings: Settings, device: str) -> None:
        """Take an engine through each of its calls, on a tiny network of the same kind."""
        tiny = replace(LimSettings.parse(settings), filters=32, units=32)
        tokens, draws = Corpus.of([["a", "b"], ["b"]]).tokens, Draws(0)
        weights = initial_weights(tiny, 3, 2, draws.weights)
        engine = _engine(tiny, weights, np.eye(3, k=-1, dtype=np.float32), device)
        epoch = draws.epoch_of(2, dropout_bits(tiny), tiny.dropout)
        engine.train(tokens, np.arange(2), epoch, 0.01)
        engine.logits(tokens)

    def estimate_seconds(self, settings: Settings, trial: Trial) -> float:
        self.warm_up(settings, trial.device)
        parsed, draws = LimSettings.parse(settings), Draws(trial.seed)
        tokens, targets, vectors = trial.train.tokens, trial.train.targets, trial.vectors().table
        start = initial_weights(parsed, vectors.shape[1], len(trial.classes), draws.weights)
        engine = _engine(parsed, start, vectors, trial.device)

        def train(order: np.ndarray) -> None:
            epoch = draws.epoch_of(len(order), dropout_bits(parsed), parsed.dropout)
            engine.train(tokens, targets, replace(epoch, order=order), parsed.learning_rate)

        # Each is timed twice, as the first time may compile a kernel for its shapes.
        size, sample = parsed.batch_size, 64 if parsed.directions else 256
        epoch = min(networks.training_seconds(train, trial, size, fewest_steps=3) for _ in range(2))
        scoring = min(networks.scoring_seconds(engine.logits, trial, sample) for _ in range(2))
        epochs = expected_epochs(parsed.epochs, parsed.patience)
        validations = epochs if parsed.patience else len(validated_epochs(epochs))
        return epochs * epoch + (validations * len(trial.validation) + len(trial.test)) * scoring

    def gpu_bytes(self, settings: Settings, trial: Trial, resources: Resources) -> int:
        """An upper estimate of what `reference.py` holds in a step on the longest texts."""
        parsed, width = LimSettings.parse(settings), vector_width(resources)
        weights = sum(map(math.prod, shapes(parsed, width, len(trial.classes)).values()))
        branches = branches_of(parsed)
        places = trial.longest + 2 * max((branch.span for branch in branches), default=1)
        # Floats for each place: a branch's input and maps; a direction's gates, cells and states.
        floats = sum(2 * width + 2 * (branch.bottleneck or 0) + branch.maps for branch in branches)
        floats += parsed.directions * (width + 8 * parsed.units)
        activations = min(parsed.batch_size, len(trial.train)) * places * floats
        # Weights come with gradients and Adam's two means, and activations with gradients.
        held = len(trial.vocabulary) * width + 4 * weights + 3 * activations
        return _CUDA_CONTEXT_BYTES + 4 * held


def _train(
    engine: "CpuEngine | ReferenceEngine", settings: LimSettings, trial: Trial, draws: Draws
) -> tuple[int | None, Weights | None]:
    """Run the epochs. With `patience`, return the best and its weights: the later on a tie."""
    train, validation, patience = trial.train, trial.validation, settings.patience
    validated, stopping = validated_epochs(settings.epochs), EarlyStopping(patience)
    best_epoch, best, highest = None, None, 0.0
    for number in range(1, settings.epochs + 1):
        epoch = draws.epoch_of(len(train), dropout_bits(settings), settings.dropout)
        score = engine.train(train.tokens, train.targets, epoch, settings.learning_rate_in(number))
        if not math.isfinite(score.loss):
            raise _diverged(settings, f"in epoch {number}")
        trial.log(number, train_loss=score.loss, train_accuracy=score.accuracy)
        if not (len(validation) and (patience or number in validated)):
            continue
        accuracy, loss = accuracy_and_loss(engine.logits(validation.tokens), validation.targets)
        trial.log(number, validation_accuracy=accuracy)
        if patience and accuracy >= highest:
            best_epoch, highest = number, accuracy
            best = {name: values.copy() for name, values in engine.weights().items()}
        if stopping.should_stop(accuracy, loss):
            break
    return best_epoch, best


def validated_epochs(epochs: int) -> set[int]:
    """The epochs to validate: every fifth (more often in a fit of under 50), and the last."""
    every = min(max(epochs // 10, 1), 5)
    return {*range(every, epochs, every), epochs}


def predict(
    settings: Settings, weights: Weights, vectors: np.ndarray, tokens: Tokens
) -> np.ndarray:
    """(texts, classes) probabilities, on the CPU, from the `Result.model` of a fit.

    `vectors` has a row for each token id, and zeros in row 0. It may be for another vocabulary
    than the fit's.
    """
    parsed = LimSettings.parse(settings)
    expected = shapes(parsed, vectors.shape[1], len(weights.get("output.bias", ())))
    if {name: values.shape for name, values in weights.items()} != expected:
        raise InputError(
            f"These weights are not those of a lim model with these settings and word vectors "
            f"{vectors.shape[1]} wide. Use the settings and the vectors that it was trained with."
        )
    engine = _engine(parsed, weights, vectors.astype(np.float32, copy=False), "cpu")
    return networks.probabilities_of(engine.logits(tokens))


def _diverged(settings: LimSettings, where: str) -> networks.DivergedError:
    return networks.DivergedError(
        f"The network diverged {where}: its outputs are no longer finite numbers. Lower "
        f"learning_rate (it is {settings.learning_rate:g}), or use smaller word vectors."
    )


def _engine(
    settings: LimSettings, weights: Weights, vectors: np.ndarray, device: str
) -> "CpuEngine | ReferenceEngine":
    """The fast engine on a CPU. A GPU runs the definition itself, on cuDNN's kernels."""
    if networks.reference_is_forced() or device != "cpu":
        from knobwise.text.lim.reference import ReferenceEngine

        return ReferenceEngine(settings, weights, vectors, device)
    from knobwise.text.lim.cpu.engine import CpuEngine

    return CpuEngine(settings, weights, vectors)
