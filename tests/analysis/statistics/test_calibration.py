"""A small seeded version of `benchmarks.calibration`."""

import pytest

from benchmarks.calibration import World, coverage, false_alarms, false_sames, steady
from knobwise.analysis.analyse import analyse
from tests.analysis.simulate import simulate
from tests.analysis.statistics.records import CLASS_METRICS


@pytest.mark.parametrize(
    "world", [World(2, 5, 500), World(3, 10, 500), World(10, 10, 500)], ids=str
)
def test_both_intervals_cover_their_truth_and_are_no_wider(world):
    for covered in coverage(world, studies=1000):
        assert 93 <= covered <= 97


@pytest.mark.parametrize(
    "world",
    [
        World(1, 5, 500),
        World(3, 10, 500, quirk=0, note="no quirks"),
        steady(World(2, 1, 500)),
        World(3, 5, 500, dependence="repeats", group_count=150),
        World(3, 5, 1000, dependence="groups", group_count=15),
        *(World(2, 5, 500, metric, minority=0.1) for metric in CLASS_METRICS),
    ],
    ids=str,
)
def test_both_intervals_cover_their_truth_in_the_harder_cases(world):
    assert min(coverage(world, studies=400)) >= 92


def test_twenty_equal_levels_seldom_raise_an_alarm():
    assert false_alarms(steady(World(2, 5, 500)), studies=250) <= 6


def test_analyse_corrects_for_the_number_of_levels():
    factors = {"knob": dict.fromkeys(map(str, range(20)), 0.0)}
    corrected = uncorrected = 0
    for seed in range(30):
        record = simulate(factors, examples=500, replicates=2, epochs=0, seed=seed)
        comparisons = [row.comparison for row in analyse(record).panels[0].rows[1:]]
        corrected += any(each.verdict in ("better", "worse") for each in comparisons)
        uncorrected += any(each.interval.low * each.interval.high > 0 for each in comparisons)
    assert corrected <= 2
    assert uncorrected >= 6


@pytest.mark.parametrize("examples", [20, 200])
def test_tiny_data_seldom_gives_a_false_same(examples):
    world = World(3, 5, examples, quirk=0.05, luck=0.005, jitter=0.02)
    assert false_sames(world, studies=200) <= 5
