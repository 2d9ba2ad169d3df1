"""What `analyse` concludes about a factor."""

from dataclasses import replace

import pytest

from knobwise.analysis.analyse import analyse
from tests.analysis.simulate import lose, simulate
from tests.analysis.statistics.records import row_of

FACTORS = {
    "idle": {"a": 0.0, "default": None, "b": 0.0},
    "risky": {"low": -3.0, "default": None},
    "useful": {"low": -3.0, "high": 3.0},
    "untried": {"default": None},
}
LARGE = {"examples": 10_000, "replicates": 5, "noise": 0.4, "epochs": 0, "probabilities": False}


def test_factors_are_ranked_with_advice():
    findings = analyse(simulate(FACTORS, **LARGE))
    assert [(each.factor, each.advice, each.can_hurt) for each in findings.factors] == [
        ("useful", "tune", True),
        ("risky", "leave", True),
        ("idle", "leave", False),
        ("untried", "undecided", False),
    ]
    useful, risky, _, untried = findings.factors
    assert useful.span == pytest.approx(useful.best.gain - useful.worst.gain)
    assert risky.span == pytest.approx(-risky.worst.gain)
    assert (untried.best, untried.worst, untried.span) == (None, None, 0)
    own = row_of(findings, "high").comparison
    assert useful.best.gain == own.difference
    assert (
        useful.best.interval.low < own.interval.low < own.interval.high < useful.best.interval.high
    )


def test_a_factor_is_not_left_while_a_level_has_no_result():
    findings = analyse(lose(simulate({"idle": FACTORS["idle"]}, **LARGE), "idle", "b"))
    assert (findings.factors[0].advice, findings.factors[0].best.level) == ("undecided", "a")


def test_the_best_of_many_equal_levels_is_not_taken_for_a_gain():
    factors = {"knob": dict.fromkeys(map(str, range(10)), 0.0)}
    records = (simulate(factors, examples=500, epochs=0, seed=seed) for seed in range(25))
    best = [analyse(record).factors[0].best for record in records]
    assert sum(effect.gain > 0 for effect in best) >= 20
    assert sum(effect.interval.low > 0 for effect in best) <= 1


def width(effect):
    return effect.interval.high - effect.interval.low


def test_more_data_sets_narrow_the_overall_interval_but_more_panels_of_one_do_not():
    factors = {"knob": {"good": 3.0}}
    sets = analyse(simulate(factors, data=["a", "b", "c", "d"]))
    panels = analyse(simulate(factors, across={"static": ["false", "true"]}))
    assert [panel.title for panel in panels.panels] == [
        "reviews (static=false)",
        "reviews (static=true)",
    ]
    for findings, shrinks in [(sets, 0.5), (panels, 1)]:
        effects = [panel.factors[0].best for panel in findings.panels]
        overall = findings.factors[0].best
        assert overall.gain == pytest.approx(sum(each.gain for each in effects) / len(effects))
        expected = shrinks * sum(map(width, effects)) / len(effects)
        assert width(overall) == pytest.approx(expected, rel=0.2)


def test_a_gain_on_one_data_set_is_not_cancelled_by_a_loss_on_another():
    one, other = (
        simulate({"small": {"x": -1.0}, "knob": {"x": gain}}, data=[data], **LARGE)
        for data, gain in [("one", 4.0), ("other", -4.0)]
    )
    manifest = replace(
        one.manifest,
        truths=one.manifest.truths | other.manifest.truths,
        configs=one.manifest.configs | other.manifest.configs,
        levels=one.manifest.levels + other.manifest.levels,
    )
    both = replace(one, manifest=manifest, outcomes=one.outcomes | other.outcomes)
    first = analyse(both).factors[0]
    assert (first.factor, first.advice, first.can_hurt) == ("knob", "tune", True)
    assert first.span == pytest.approx(4, abs=0.5)
    assert first.best.gain == pytest.approx(0, abs=0.5)
