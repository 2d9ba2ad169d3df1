"""The real search, on a model that trains in this process."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from knobwise import executor
from knobwise.analysis.report import detail_plots
from knobwise.analysis.report.search_plots import search_plots
from knobwise.designs.tune import Tune
from knobwise.errors import RunError
from tests.analysis.statistics.records import CLASS_METRICS
from tests.designs.quick import (
    DEFAULTS,
    QuickRunner,
    Ridge,
    table,
    tune,
    with_other_held_back_labels,
    work_for,
)

SPACE = {"columns": {"low": 1, "high": 12}, "degree": [1, 2]}


def untimed(search):
    return [replace(proposal, seconds=None) for proposal in search.proposals]


def test_it_finds_an_interaction_that_the_study_cannot_see():
    factors = {"columns": [8, 12], "degree": [2]}
    work = work_for(table(1500, 0, "product"), factors=factors, tune={"space": SPACE})
    runner = QuickRunner()
    (panel,) = runner.study(work).panels
    assert "better" not in {row.comparison.verdict for row in panel.rows[1:]}

    search = tune(work, QuickRunner(runner.stored), configs=15)
    assert search.best.settings["degree"] == 2
    assert search.best.settings["columns"] >= 8
    assert search.confirmation.verdict == "better"
    assert search.chosen is search.best
    assert sum(proposal.fits for proposal in search.proposals[1:]) < 15 * 10 / 2
    assert tune(work, QuickRunner(runner.stored), configs=50).fits <= 50 * 10 / 2
    assert min(proposal.fits for proposal in search.proposals) == 1
    assert sum(search.importance.values()) == pytest.approx(1)


def is_searched(config):
    return config.data.dataset.name.endswith("(searched part)")


class Mirrored(QuickRunner):
    """Answers each held-back example the other way, which on shuffled labels is as likely."""

    def fit(self, config, trial):
        fit = super().fit(config, trial)
        return fit if is_searched(config) else replace(fit, predicted=1 - fit.predicted)


def test_noise_flatters_the_winner_but_not_the_estimate():
    """A search's luck on the held-back examples cancels with its mirror image's, and bias stays."""
    keys = {"tune": {"space": {"shuffle": list(range(30))}}, "folds": 3}
    searches, mirrored = [], []
    for seed in range(20):
        work = work_for(table(375, seed, "none"), **keys)
        searches.append(tune(work, runner := QuickRunner(), configs=12))
        searched = {
            task.id: runner.stored[task.id]
            for config in {config for config, _ in runner.trained if is_searched(config)}
            for task in config.tasks(1)
            if task.id in runner.stored
        }
        mirrored.append(tune(work, Mirrored(searched), configs=12))
    naive, estimate = np.mean([(one.best.naive, one.best.estimate) for one in searches], axis=0)
    assert naive > 52.5
    assert abs(estimate - 50) < 2
    assert abs(np.mean([one.chosen.estimate for one in searches + mirrored]) - 50) < 0.5
    assert sum(one.confirmation.verdict != "better" for one in searches) >= 18


def rows_of(examples):
    return set(examples.rows["x0"])


def test_only_the_last_fits_meet_the_held_back_examples():
    frame, runner = table(300, 0, "linear"), QuickRunner()
    job = Tune.of(work_for(frame, tune={"space": SPACE}), 6)
    search = job.run(runner)
    held_back = set(frame["x0"][job.context.whole.folds >= 7])
    assert (len(held_back), search.held_back, search.searched) == (90, 90, 210)
    meets = [
        bool(held_back & (rows_of(trial.train) | rows_of(trial.validation) | rows_of(trial.test)))
        for _, trial in runner.trained
    ]
    assert meets == sorted(meets)
    last = [trial for (_, trial), met in zip(runner.trained, meets, strict=True) if met]
    assert set().union(*(rows_of(trial.test) for trial in last)) == held_back


@pytest.mark.parametrize(
    ("rows", "signal", "factors"),
    [(600, "none", {"shuffle": list(range(1, 13))}), (4000, "even", {"columns": [1, 12]})],
)
def test_held_back_labels_that_change_no_verdict_change_nothing(rows, signal, factors):
    """They do change the study's predictions for the searched examples, by way of its fits."""
    frame = table(rows, 0, signal)
    work = work_for(frame, factors=factors)
    changed = with_other_held_back_labels(frame, Tune.of(work).context, 0)
    first_folds, verdicts, searches = [], [], []
    for one in (work, work_for(changed, factors=factors)):
        (panel,) = (runner := QuickRunner()).study(one).panels
        first_folds.append(runner.stored[panel.baseline.config.trials[0][0]].predicted)
        verdicts.append([row.comparison.verdict for row in panel.rows[1:]])
        searches.append(tune(one, QuickRunner(runner.stored), configs=12))
    assert not np.array_equal(*first_folds)
    assert verdicts[0] == verdicts[1]
    before, after = searches
    assert (after.space, untimed(after)) == (before.space, untimed(before))


def test_a_study_gives_the_first_proposal_and_the_baselines_last_fits():
    keys = {"factors": {"columns": [8], "ridge": [1.0]}, "baseline": {"columns": 1, "ridge": 1e9}}
    work = work_for(table(1000, 0, "linear"), replicates=3, metric="log-loss", **keys)
    runner = QuickRunner()
    runner.study(work)
    search = tune(work, later := QuickRunner(runner.stored), configs=3)
    assert search.proposals[1].params["ridge"] == 1.0
    baseline = work.only_study().manifest.levels[0].config
    assert baseline not in {config.id for config, _ in later.trained}


def test_a_fixed_split_holds_back_its_test_part():
    train, test = table(300, 0, "linear"), table(100, 1, "linear")
    data = {"train": train, "test": test, "text": False, "label": "label"}
    work, runner = work_for(None, data=data, folds=3, factors={"columns": [1, 8]}), QuickRunner()
    runner.study(work)
    search = tune(work, later := QuickRunner(runner.stored), configs=3)
    assert (search.searched, search.held_back) == (300, 100)
    assert search.space[0].reason == "the study's results are on the held-back test part"
    assert not set(test["x0"]) & (
        rows_of(later.trained[0][1].train) | rows_of(later.trained[0][1].test)
    )
    assert rows_of(later.trained[-1][1].test) == set(test["x0"])


class Killed(QuickRunner):
    def fit(self, config, trial):
        if len(self.trained) > 25:
            raise KeyboardInterrupt
        return super().fit(config, trial)


def test_a_killed_search_resumes_where_it_was_and_a_longer_one_goes_on():
    work = work_for(table(400, 0, "product"), tune={"space": SPACE | {"shuffle": [0, 1, 2]}})
    whole = tune(work, configs=16)
    with pytest.raises(KeyboardInterrupt):
        tune(work, killed := Killed(), configs=16)
    resumed = tune(work, runner := QuickRunner(killed.stored), configs=16)
    assert untimed(resumed) == untimed(whole)
    assert len(runner.trained) == whole.fits - 25
    assert untimed(tune(work, runner, configs=20))[:17] == untimed(whole)


@pytest.mark.parametrize("metric", CLASS_METRICS)
def test_every_metric_finds_the_better_config(metric):
    keys = {"tune": {"space": {"shuffle": [0, 1, 2]}, "replicates": 2}, "baseline": {"shuffle": 2}}
    search = tune(work_for(table(3000, 0, "linear"), metric=metric, folds=4, **keys))
    assert len(search.proposals) == 3  # the space is used up
    assert search.best.settings == DEFAULTS
    assert search.confirmation.verdict == "better"
    assert search.proposals[0].fits == 6
    assert (search.best.estimate < search.baseline.estimate) == (metric == "log-loss")
    assert search.best.interval.low < search.best.estimate < search.best.interval.high


def test_a_failing_proposal_does_not_end_the_search():
    search = tune(work_for(table(300, 0, "linear"), tune={"space": {"columns": [1, 8, 13, 14]}}))
    failed = {one.params["columns"]: one.cause for one in search.proposals if one.state == "failed"}
    assert failed == dict.fromkeys(["13", "14"], "ValueError: there are not so many columns")
    assert len(search.proposals) == 5


def test_the_baseline_has_the_first_value_of_each_across_key():
    across = {"shape": {"wide": {"columns": 6}, "curved": {"degree": 2}}}
    work = work_for(table(300, 0, "linear"), across=across)
    search = tune(work)
    assert search.baseline.identity == work.only_study().manifest.levels[0].config
    assert [proposal.params for proposal in search.proposals] == [{}, {"shape": "curved"}]
    assert search.best.identity in work.configs


def test_a_proposal_is_named_by_what_was_trained():
    space = {"columns": {"low": 1, "high": 8}, "both": {"set": {"columns": 2, "degree": 2}}}
    search = tune(work_for(table(300, 0, "linear"), tune={"space": space}))
    assert [one.params for one in search.proposals[1:]] == [{"columns": 2, "both": "set"}]


def test_a_failing_baseline_does():
    work = work_for(table(300, 0, "linear"), baseline={"columns": 13}, tune={"space": SPACE})
    with pytest.raises(RunError, match=r"The baseline failed.*not so many columns"):
        tune(work)


def test_a_metric_that_the_model_cannot_give_is_named():
    class Labels(Ridge):
        def fit(self, settings, trial):
            return super().fit(settings, trial).labels

    keys = {"model": Labels(), "metric": "roc-auc", "tune": {"space": SPACE}}
    with pytest.raises(RunError, match="no class probabilities for ROC-AUC"):
        tune(work_for(table(300, 0, "linear"), **keys))


class Clocked(QuickRunner):
    """A fit takes a second for each column."""

    def fit(self, config, trial):
        return replace(super().fit(config, trial), seconds=config.settings["columns"])


def test_the_cheapest_is_the_quickest_within_the_margin():
    keys = {"baseline": {"columns": 12}, "tune": {"space": {"columns": [1, 5, 8]}}, "margin": 3}
    search = tune(work_for(table(3000, 0, "linear"), **keys), Clocked())
    assert search.best.settings["columns"] > 5
    assert (search.cheapest.settings["columns"], search.cheapest.seconds) == (5, 5)
    assert search.cheapest.estimate == pytest.approx(search.best.estimate, abs=3)


def test_times_from_a_shared_gpu_are_not_compared():
    class OnACard(Clocked):
        def fit(self, config, trial):
            return replace(super().fit(config, trial), environment={"device": "cuda"})

    def compared(share):
        keys = {"factors": {"columns": [1, 5, 8]}, "tune": {"space": {"columns": [1, 5, 8]}}}
        work = work_for(table(3000, 0, "linear"), baseline={"columns": 12}, margin=3, **keys)
        runner, with_share = OnACard(), executor.with_share
        with patch.object(executor, "with_share", lambda one, *_: with_share(one, 1, share)):
            study, search = runner.study(work), tune(work, OnACard())
        return (
            search.cheapest.config != search.best.config,
            "Score against time" in [plot.title for plot in search_plots(search)],
            detail_plots.cost(study.panels[0], study.metric) is not None,
        )

    assert (compared(1), compared(0.5)) == ((True,) * 3, (False,) * 3)


def test_a_time_budget_sizes_the_search():
    space = {"columns": [4, 5, 6], "ridge": {"low": 1, "high": 1000}, "shuffle": [0, 1, 2]}
    work = work_for(table(400, 0, "linear"), tune={"space": space, "configs": 2})
    for seconds in (400, 800):
        tune(work, runner := Clocked(), seconds=seconds)
        assert 0.7 * seconds < runner.seconds() < 1.1 * seconds
