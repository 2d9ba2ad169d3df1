"""`patience`, in both networks and on their engines."""

import numpy as np
import pytest

from knobwise.text.cnn.model import CNN
from knobwise.text.lim.model import LIM
from knobwise.text.patience import EarlyStopping, accuracy_and_loss
from knobwise.trainable.model import SettingError
from tests.text.cnn.examples import make_trial
from tests.text.cnn.test_training import NOISY, TEXTS

SMALL = {
    "cnn": {"maps": 10, "batch_size": 10, "activation": "tanh", "epochs": 40},
    "lim": {"filters": 12, "units": 12, "learning_rate": 0.01, "epochs": 40},
}
networks = pytest.mark.parametrize("model", [CNN(), LIM()], ids=list(SMALL))


def fit(model, validation=50, **settings):
    trial = make_trial(TEXTS, NOISY, validation=validation)
    return model.fit(model.resolve(SMALL[model.name] | settings), trial), trial._curves


@pytest.mark.parametrize(
    ("accuracies", "losses", "last"),
    [
        ([5, 6, 6, 6, 9], [3, 2, 2, 2, 1], 4),
        ([5, 5, 5, 5, 5, 5], [4, 3, 2, 1, 2, 3], 6),
        ([5, 4, 6, 5, 6, 9], [1, 2, 3, 4, 5, 6], 5),
    ],
)
def test_a_record_in_accuracy_or_in_loss_restarts_the_wait(accuracies, losses, last):
    stops = list(map(EarlyStopping(2).should_stop, accuracies, losses))
    assert stops.index(True) + 1 == last
    assert not any(map(EarlyStopping(None).should_stop, accuracies, losses))


def test_the_loss_is_the_cross_entropy():
    logits = np.log([[0.8, 0.2], [0.6, 0.4]]) + 1000
    expected = (0.5, -np.log([0.8, 0.4]).mean())
    assert accuracy_and_loss(logits, np.array([0, 1])) == pytest.approx(expected)


@networks
def test_it_stops_early_with_the_best_epochs_weights_on_each_engine(model, monkeypatch):
    result, curves = fit(model, patience=4)
    epochs, accuracies = zip(*curves["validation_accuracy"], strict=True)
    assert epochs == tuple(range(1, len(epochs) + 1))
    assert 4 < len(epochs) < 40
    assert result.best_epoch == len(epochs) - np.argmax(accuracies[::-1]) < len(epochs)
    ended_there, _ = fit(model, epochs=result.best_epoch)
    np.testing.assert_array_equal(result.probabilities, ended_there.probabilities)

    monkeypatch.setenv("KNOBWISE_ENGINE", "reference")
    reference, its_curves = fit(model, patience=4)
    assert (reference.engine, reference.best_epoch) == ("reference", result.best_epoch)
    assert len(its_curves["train_loss"]) == len(epochs)
    np.testing.assert_allclose(reference.probabilities, result.probabilities, atol=1e-3)


@networks
def test_with_no_validation_every_epoch_runs(model):
    assert len(fit(model, validation=0, patience=1, epochs=4)[1]["train_loss"]) == 4


@networks
def test_it_is_in_the_settings_only_where_it_can_stop_a_fit(model):
    assert "patience" not in model.resolve({}) | model.resolve({"patience": None})
    assert model.resolve({"patience": 9, "epochs": 10}) == model.resolve({"epochs": 10})
    assert model.resolve({"patience": 8.0, "epochs": 10})["patience"] == 8
    for bad in (0, 1.5, True, "5"):
        with pytest.raises(SettingError, match="patience must be a whole number"):
            model.resolve({"patience": bad})
