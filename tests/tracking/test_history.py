"""What a study's earlier runs left in the store."""

from contextlib import chdir

from knobwise.tracking import Tracker
from knobwise.tracking.history import dropped_levels, spare_replicates
from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request
from tests.analysis.simulate import simulate


def test_spare_replicates_and_dropped_levels(project):
    def manifest(**keys):
        with chdir(project.folder):
            return prepare(Request(project.study(folds=2, **keys))).only_study().manifest

    def dropped(**keys):
        return [level.label for level in dropped_levels(store, manifest(**keys))]

    project.train(project.study(folds=2, replicates=3, factors={"noise": [0.2, 0.3]}))
    store, narrow = project.store, manifest(replicates=1, factors={"noise": [0.2, 0.4]})
    assert list(spare_replicates(store, narrow).values()) == [2, 2, 0]
    whole = manifest(replicates=3)
    (config,) = whole.configs.values()
    (run,) = store.trial_runs([config])[config.trials[2][1]]
    store.retire(run.run_id, run.status)
    assert list(spare_replicates(store, narrow).values()) == [1, 2, 0]

    assert dropped(factors={"noise": [0.2, 0.4]}) == ["noise=0.3"]
    assert dropped(factors={"renamed": {"a": {"noise": 0.2}, "b": {"noise": 0.3}}}) == []
    assert dropped(baseline={"noise": 0.15}) == []
    assert dropped(seed=1) == []
    assert dropped(name="other") == []


def test_a_manifest_that_grows_during_a_run_replaces_the_stored_one(project):
    small = simulate({"f": {"a": -5}}, examples=20, replicates=1, folds=2).manifest
    grown = simulate({"f": {"a": -5, "b": 1}}, examples=20, replicates=1, folds=2).manifest
    for _ in range(2):
        tracker = Tracker(project.location, small.name)
        for manifest in (small, grown):
            tracker.add_study(manifest)
            tracker.open()
        tracker.close()
        assert tracker.manifests == [grown]
        assert len(project.store.read(small.name)[0].manifest.levels) == 3
    assert len(project.runs("config")) == 3
