"""What MLflow, `list` and `show` say of a study, as it runs and after it has changed."""

import json
import math
import shutil
from types import SimpleNamespace

import pytest

import knobwise
from knobwise.runner import RunProgress
from knobwise.workflows import live
from tests.analysis.simulate import simulate
from tests.project import MODEL, model_that
from tests.tracking.filling import pending_runs

NOTE = "mlflow.note.content"


def shown(project, view="configs", study="study"):
    """The runs of a saved view, by name, found with its own filter."""
    client = project.store.client
    experiment = client.get_experiment_by_name(study)
    state = json.loads(json.loads(experiment.tags[f"mlflow.sharedViewState.{view}"])["state"])
    runs = client.search_runs([experiment.experiment_id], state["searchFilter"])
    assert len({run.info.run_name for run in runs}) == len(runs) or view == "earlier"
    return {run.info.run_name: run for run in runs}


def description(project, study="study"):
    return project.store.client.get_experiment_by_name(study).tags[NOTE]


def assert_is_the_report(table, found):
    rows = {
        "baseline" if row["factor"] == "baseline" else f"{row['factor']}={row['level']}": row
        for row in found["results"]
    }
    assert table.keys() == rows.keys()
    for name, row in rows.items():
        data = table[name].data
        assert data.metrics["mean"] == pytest.approx(row["mean"], abs=1e-4)
        assert data.metrics["difference"] == pytest.approx(row["difference"] or 0, abs=1e-4)
        assert data.tags["verdict"] == (row["verdict"] or "baseline")
        assert data.tags["metric"] == row["metric"]


def test_after_each_edit_the_table_is_the_terminals(project):
    def run(**keys):
        found = project.train(project.study(folds=2, **keys))
        assert_is_the_report(shown(project), found)

    run(factors={"noise": [0.0, 0.3]})
    run(factors={"noise": [0.3]})
    run(baseline={"noise": 0.3}, factors={"noise": [0.1, 0.4]})
    project.write("model.py", MODEL.replace("draws <", "1.5 * draws <"))
    run(baseline={"noise": 0.3}, factors={"noise": [0.1, 0.4]})

    reports = [run.info.run_name for run in project.runs("study")]
    assert (reports.count("report"), len(reports)) == (1, 4)
    earlier = shown(project, "earlier")
    assert "earlier noise=0.0" in earlier
    assert all(math.isnan(x) for run in earlier.values() for x in run.data.metrics.values())
    assert "Earlier versions" in description(project)


def test_a_failed_config_and_names_that_mlflow_would_merge(project):
    project.write("model.py", model_that("trial.log(1, **{'val:loss': 1, 'val_loss': 2})"))
    project.train(project.study(factors={"fail": [True]}, folds=2, replicates=1), status=1)
    failed = shown(project)["fail=true"]
    assert (failed.info.status, failed.data.tags["trials"]) == ("FAILED", "0 of 2, 2 failed")
    assert "the model broke" in failed.data.tags["cause"]
    trial = next(run for run in project.runs("trial") if run.info.status == "FINISHED")
    assert sorted(x for name, x in trial.data.metrics.items() if name.startswith("val")) == [1, 2]
    (point,) = project.store.client.get_metric_history(
        shown(project)["baseline"].info.run_id, "mean"
    )
    assert point.step == 0  # or MLflow draws no bars


def test_a_search_shows_its_scores_and_its_winner(project):
    study = project.study(baseline={"noise": 0.4}, tune={"space": {"noise": [0.0, 0.2]}})
    found = project.json("tune", study, "--in-process")
    table = shown(project, "search")
    assert table["noise=0.0"].data.tags["result"] == "winner, chosen"
    number = int(table["noise=0.0"].data.metrics["number"])
    assert table["noise=0.0"].data.metrics["score"] == found["proposals"][number]["score"]
    (listed,) = project.json("list")["stored"]
    assert (listed["state"], listed["best_level"]) == ("searched", "winner")
    project.write("shown.yaml", project.call("show", "study").stdout)
    assert project.json("tune", "shown.yaml", "--in-process")["best"] == found["best"]


def test_a_suite_leads_to_its_studies(project):
    for name in "ab":
        project.study(f"{name}.yaml", folds=2, replicates=1)
    project.train(project.write("both.yaml", "include: [a.yaml, b.yaml]"))
    table = shown(project, study="both")
    assert table.keys() == {"a", "b"}
    assert "Its table and its report" in table["a"].data.tags[NOTE]
    assert "[Report]:" in description(project, "a")
    assert "Delete the suite first" in project.call("delete", "a", "--yes", status=2).stderr


def test_a_study_called_default_stays_in_the_store(project):
    project.train(project.study(name="Default", folds=2, replicates=1))
    assert not (project.folder / "mlruns").exists()
    shutil.move(project.location.home, project.folder / "copy")
    shutil.copytree(project.folder / "copy", project.location.home)
    assert project.json("report", "Default")["trials"]["finished"] == 2


def test_list_and_the_cost(project, monkeypatch):
    first = project.train(project.study("a.yaml", folds=2))
    second = project.train(project.study("b.yaml", folds=2, factors={"noise": [0.0]}))
    trials = sum(fit["ended"] - fit["started"] for fit in project.fits())
    assert trials <= second["cost"]["core_hours"] * 3600 < trials + 1
    assert (first["cost"]["reused_trials"], second["cost"]["reused_trials"]) == (0, 4)
    assert second["cost"]["reused_core_hours"] == pytest.approx(first["cost"]["core_hours"])
    assert project.json("report", "b")["cost"] == second["cost"]

    monkeypatch.setenv("KNOBWISE_HOME", str(project.location.home))
    newest = knobwise.list_studies().iloc[0]
    assert (newest["name"], newest["state"], newest["trials_done"]) == ("b", "finished", 8)
    assert newest["baseline"] == pytest.approx(second["results"][0]["mean"])
    assert newest["best_gain"] == pytest.approx(second["results"][1]["difference"])
    assert project.call("list").stdout.splitlines()[2].split()[:3] == ["b", "finished", "8/8"]
    assert knobwise.delete("b")["trials_deleted"] == 4
    assert "name: a" in knobwise.show("a")


def test_show_and_run_train_nothing_with_only_the_store_and_the_data(project):
    keys = {"model": "linear", "factors": {"kind": {"logistic": {"classifier": "logistic"}}}}
    found = project.train(project.study(**keys), "--set", "seed=3", "--set", "folds=2")
    (project.folder / "study.yaml").unlink()
    project.write("again.yaml", project.call("show", "study").stdout)
    again = project.train("again.yaml")
    assert (again["trials"]["trained"], again["results"]) == (0, found["results"])


def test_a_run_can_be_watched(project, monkeypatch):
    seen = []

    def publish(tracker, report, real=live.publish_run):
        page = real(tracker, report).read_text()
        verdict = shown(project)["noise=0.4"].data.tags["verdict"]
        seen.append((verdict, description(project), page))

    monkeypatch.setattr(live, "publish_run", publish)
    monkeypatch.setattr(live.LiveReport, "_is_due", lambda _, progress, done: done == 8)
    project.train(project.study(factors={"noise": [0.4]}, folds=2, replicates=3))
    ((verdict, note, page),) = seen
    assert verdict == "worse so far"
    assert note.startswith("Unfinished")
    assert "Unfinished" in page
    assert shown(project)["noise=0.4"].data.tags["verdict"] == "worse"
    assert "Unfinished" not in description(project)


@pytest.mark.parametrize(("fit_seconds", "fewest"), [(0.05, 0), (1, 3), (60, 100)])
def test_refreshing_keeps_to_its_share_of_the_time(fit_seconds, fewest):
    manifest = simulate({"f": {"a": -5}}, examples=20, replicates=1, folds=2).manifest
    clock, refreshes = SimpleNamespace(now=0.0), []
    report = live.LiveReport(SimpleNamespace(manifests=[manifest]), lambda: clock.now)

    def refresh():
        refreshes.append(done)
        clock.now += 1.5 + 0.002 * done

    report._refresh = refresh
    for done in range(1, 1001):
        clock.now += fit_seconds
        report.update(RunProgress(1000, trained=done, seconds_left=(1000 - done) * fit_seconds))
    assert report.seconds <= 0.02 * clock.now
    assert len(refreshes) >= fewest


def test_a_report_says_which_results_wait_in_the_outbox(project):
    record = simulate({"f": {"a": -5}}, examples=20, replicates=1, folds=2)
    (left := project.with_empty_store().location.outbox / "left").mkdir(parents=True)
    pending_runs(project.store, record)[0].save(left / "1.json")
    assert (
        "leaves out 1 finished trial still on the way" in project.call("report", "simulated").stderr
    )
