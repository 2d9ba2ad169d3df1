"""What a runner tells its caller while it works."""

from knobwise.executor import InProcessExecutor
from knobwise.options import RunOptions
from knobwise.runner import Runner
from knobwise.tracking import Tracker
from knobwise.workflows.prepare import prepare
from knobwise.workflows.request import Request
from tests.studies import design_of


def test_progress_reaches_the_callback_after_every_trial(project, monkeypatch):
    monkeypatch.chdir(project.with_empty_store().folder)
    project.train(project.study(factors={"noise": [0.3]}, replicates=1))
    project.write("fail-0.3", "")
    design = design_of(project.study(factors={"noise": [0.3]}))
    tracker, heard = Tracker(project.location, design.name), []
    with Runner(tracker, InProcessExecutor(RunOptions()), heard.append) as runner:
        tracker.add_study(design.manifest)
        runner.submit(design.first_tasks(), is_whole_run=True)
        assert len(list(runner.results())) == 6

    assert {(one.planned, one.found, one.slots) for one in heard} == {(12, 6, 1)}
    assert [one.trained + one.failed for one in heard] == list(range(7))
    assert (heard[-1].trained, heard[-1].failed) == (3, 3)
    assert heard[0].seconds_left > 0


def test_the_time_left_is_known_as_soon_as_every_config_is_timed(project, monkeypatch):
    monkeypatch.chdir(project.with_empty_store().folder)
    monkeypatch.setattr("knobwise.runner._SECONDS_BETWEEN_ESTIMATES", 10**6)
    suite, heard = prepare(Request(project.study(factors={"noise": [0.2, 0.3]}))), []
    tracker = Tracker(project.location, suite.name)
    with Runner(tracker, InProcessExecutor(RunOptions()), heard.append) as runner:
        suite.run(runner)
    assert [one.seconds_left is not None for one in heard[:5]] == [False] * 3 + [True] * 2
