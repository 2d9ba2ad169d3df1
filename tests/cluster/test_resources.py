import pytest

from knobwise import InputError
from knobwise.cluster.resources import Capacity, Share, cpu_share, gpu_share
from knobwise.options import RunOptions

GB = 2**30
CARD = Capacity(cpus=16, gpus=2, card_bytes=80 * GB)


@pytest.mark.parametrize(
    ("limits", "capacity", "need", "gpus"),
    [
        (RunOptions(), CARD, 1 * GB, 0.5),
        (RunOptions(), CARD, 40 * GB, 0.5),
        (RunOptions(), CARD, 41 * GB, 1),
        (RunOptions(), CARD, 100 * GB, 1),
        (RunOptions(), CARD, None, 1),
        (RunOptions(gpus_per_trial=0.5), CARD, 1 * GB, 0.5),
        (RunOptions(device="cpu"), CARD, 1 * GB, 0),
        (RunOptions(), Capacity(cpus=16), 1 * GB, 0),
        (RunOptions(), Capacity(cpus=16, gpus=1, card_bytes=0), 1 * GB, 0),
        (
            RunOptions(device="cuda"),
            Capacity(cpus=0, autoscaled=True, can_add_gpus=True),
            7 * GB,
            0.5,
        ),
    ],
)
def test_the_share_of_a_card(limits, capacity, need, gpus):
    assert gpu_share(limits, capacity, need) == Share(1, gpus)


def test_slots_are_bound_by_cores_cards_and_jobs():
    assert Share(1).slots(CARD) == 16
    assert Share(1, 0.333).slots(CARD) == 6
    assert Share(1, 0.6).slots(CARD) == 2  # a share cannot span two cards
    assert Share(4, 0.125).slots(CARD) == 4
    assert Share(1).slots(CARD, jobs=3) == 3


def test_a_share_doubles_up_to_a_whole_card():
    assert Share(1, 0.333).larger() == Share(1, 0.666)
    assert Share(1, 0.666).larger() == Share(1, 1)
    assert Share(1, 1).larger() is None
    assert Share(1).larger() is None


@pytest.mark.parametrize(
    "given",
    [
        {"jobs": 0},
        {"cpus_per_trial": 0},
        {"cpus_per_trial": 1.5},
        {"gpus_per_trial": 2},
        {"device": "tpu"},
        {"device": "cpu", "gpus_per_trial": 0.5},
        {"trial_timeout": 0},
    ],
)
def test_bad_limits_name_their_flag(given):
    with pytest.raises(InputError, match="--" + next(iter(given)).replace("_", "-")):
        RunOptions(**given)


def test_a_trial_that_can_never_fit_is_refused():
    with pytest.raises(InputError, match="Ray has 16 cores"):
        cpu_share(RunOptions(cpus_per_trial=32), CARD)


def test_a_card_that_torch_cannot_use_is_refused_only_if_it_was_asked_for():
    broken = Capacity(cpus=4, gpus=1, card_bytes=0, gpu_problem="no kernel image is available")
    assert gpu_share(RunOptions(), broken, GB) == Share(1)
    with pytest.raises(InputError, match=r"\(no kernel image is available\)\. Check that `nvidia"):
        gpu_share(RunOptions(device="cuda"), broken, GB)
