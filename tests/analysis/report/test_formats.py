"""JSON, CSV, frames, Markdown and LaTeX."""

import csv
import html
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from knobwise.analysis.report import Report, escaping
from knobwise.errors import InputError
from tests.analysis.report import awkward
from tests.analysis.simulate import FACTORS, config_of, lose, simulate
from tests.designs.surfaces import report_of, study_of

FIELDS = {
    "report": """study metric trials cost answer warnings results factors interactions effects
        to_settle failures searches""",
    "result": """study data across model factor level metric config settings replicates mean min
        max sd seconds parameters per_million_parameters
        difference interval seed_interval p_value verdict remedy
        more_replicates paired_replicates wrong_way wrong_way_one_fold noise guessing trials
        problem evidence goal stopped retuned more_replicates_range among_best""",
    "interaction": """study metric data across problem replicates difference interval p_value
        verdict remedy averaged_over factors levels""",
    "effect": """study metric data across problem replicates difference interval p_value verdict
        remedy averaged_over factor level""",
    "factor": "study data across metric rank factor best worst span advice can_hurt",
    "failure": "cause details trials",
    "failed trial": "study data level trial replicate fold",
}
COLUMNS = {
    "results": """study data across model factor level metric replicates mean min max sd difference
        interval_low interval_high seed_interval_low seed_interval_high p_value verdict remedy
        more_replicates paired_replicates wrong_way wrong_way_one_fold noise_seeds noise_folds
        noise_examples guessing seconds parameters per_million_parameters
        trials_planned trials_finished trials_failed
        trials_missing problem config settings evidence goal
        stopped retuned more_replicates_range_low more_replicates_range_high among_best""",
    "interactions": """study data across metric factors levels replicates difference interval_low
        interval_high p_value verdict remedy averaged_over problem""",
    "factors": """study data across factor metric rank advice can_hurt span best_level best_gain
        best_interval_low best_interval_high worst_level worst_gain worst_interval_low
        worst_interval_high""",
    "trials": """study data across model factor level replicate fold status metric score examples
        seconds best_epoch parameters cause config trial""",
}
FILLED_BY_DESIGNS = {
    "results": {"stopped", "retuned", "among_best", "more_replicates_range_high"},
    "interactions": {"averaged_over"},
    "factors": set(),
    "trials": set(),
}


@pytest.fixture(scope="module")
def record():
    record = simulate(data=["a", "b"], across={"static": ["false", "true"]}, examples=500)
    record = lose(record, "maps", "10", replicates=[0], folds=[2], cause="MemoryError")
    return lose(record, "regions", "1")


@pytest.fixture(scope="module")
def report(record):
    return Report("s", [record])


@pytest.fixture(scope="module")
def designed():
    keys = {"baseline": {"a": 0, "b": 0}, "factors": {"a": [1], "b": [2]}, "retune": {"c": [1, 2]}}
    keys |= {"design": "grid", "replicates": "auto", "max_replicates": 8}
    return report_of(study_of(lambda a, b, c: a + b + 3 * c, 1, **keys))


def test_the_json_fields_are_pinned(report):
    data = report.to_json()
    found = {
        "report": [data],
        "result": data["results"],
        "factor": data["factors"],
        "interaction": data["interactions"],
        "effect": data["effects"],
        "failure": data["failures"],
        "failed trial": data["failures"][0]["trials"],
    }
    for kind, objects in found.items():
        assert {tuple(each) for each in objects} == {tuple(FIELDS[kind].split())}
    assert list(data["trials"]) == ["planned", "finished", "failed", "missing"]


def test_json_holds_the_findings(report):
    data = report.to_json()
    baseline, maps = data["results"][:2]
    row = report.findings[0].panels[0].rows[1]
    assert (baseline["factor"], baseline["difference"]) == ("baseline", None)
    assert (maps["across"], maps["level"], maps["replicates"]) == ({"static": "false"}, "10", 2)
    assert (maps["mean"], maps["verdict"]) == (row.summary.mean, row.comparison.verdict)
    assert maps["interval"] == list(row.comparison.interval)
    assert maps["seed_interval"] == list(row.comparison.seed_interval)
    failed = data["failures"][0]["trials"][0]
    assert (failed["replicate"], failed["fold"]) == (1, 3)
    assert [factor["data"] for factor in data["factors"]][3:5] == [None, "a"]


def test_each_result_names_its_evidence(report):
    assert {row["evidence"] for row in report.to_json()["results"]} == {"predictions"}
    assert set(report.frame().evidence) == {"predictions"}


def test_json_is_strict_even_with_an_infinite_setting():
    record = simulate(examples=100)
    config_of(record, "baseline").settings["limit"] = float("inf")
    data = Report("s", [record]).to_json()
    assert json.loads(json.dumps(data, allow_nan=False)) == data


@pytest.mark.parametrize("table", COLUMNS)
def test_csv_and_frames_are_the_same_pinned_table(report, designed, table):
    frame = report.frame(table)
    assert list(frame.columns) == COLUMNS[table].split()
    assert pd.concat([frame, designed.frame(table)]).notna().any().all(), "a column is never filled"
    assert set(frame.columns[frame.isna().all()]) <= FILLED_BY_DESIGNS[table]
    read = pd.read_csv(io.StringIO(report.to_csv(table)))
    assert list(read.columns) == list(frame.columns)
    numbers = frame.select_dtypes("number")
    pd.testing.assert_frame_equal(read[numbers.columns], numbers)


def test_an_unknown_table_is_refused(report):
    with pytest.raises(InputError, match="Did you mean 'trials'"):
        report.frame("trial")


def test_the_trials_table_has_each_planned_trial_with_its_own_score(record, report):
    trials = report.frame("trials").set_index("trial")
    counts = dict(trials.status.value_counts(), planned=len(trials))
    assert counts == report.counts
    trial = config_of(record, "maps", "50").trials[2][4]
    truth = record.manifest.truths["a"]
    right = record.outcomes[trial].predicted == truth.labels[truth.folds == 4]
    row = trials.loc[trial]
    assert (row.level, row.replicate, row.fold) == ("50", 3, 5)
    assert row.score == pytest.approx(100 * right.mean())
    assert trials.score.isna().equals(trials.status != "finished")


def _one_class():
    record = simulate(examples=100)
    truth = record.manifest.truths["reviews"]
    record.manifest.truths["reviews"] = replace(truth, labels=np.zeros_like(truth.labels))
    return record


UNUSUAL = {
    "nothing finished": lambda: replace(simulate(examples=100), outcomes={}),
    "no baseline": lambda: lose(simulate(examples=100, data=["a", "b"], epochs=0), "baseline"),
    "no factors": lambda: simulate({}, examples=100),
    "only the baseline's level": lambda: simulate({"maps": {"100": None}}, examples=100),
    "one fit": lambda: simulate(examples=100, folds=1, replicates=1, epochs=0),
    "deterministic": lambda: simulate(examples=100, deterministic=True, epochs=0),
    "no noise, no margin": lambda: simulate({"a": {"1": 0}}, examples=100, noise=0, margin=0),
    "no probabilities": lambda: simulate(examples=100, probabilities=False, metric="log-loss"),
    "one class": lambda: replace(r := _one_class(), manifest=replace(r.manifest, metric="roc-auc")),
    "many classes": lambda: simulate({}, examples=500, classes=[*map(str, range(200))], epochs=0),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", UNUSUAL)
def test_an_unusual_study_has_every_format_and_no_stray_value(case):
    report = Report("s", [UNUSUAL[case]()])
    console = Console(file=io.StringIO())
    report.print(console)
    page = report.to_html()
    texts = [console.file.getvalue(), report.to_markdown(), report.to_latex(), page]
    texts += [report.to_csv(table) for table in COLUMNS]
    for text in [*texts, json.dumps(report.to_json())]:
        assert not re.search(r"\b(None|nan|NaN|inf|Undefined)\b", text)
    assert report.answer[-1] in html.unescape(page)


def test_csv_holds_no_formula_and_negative_numbers_stay_numbers():
    report = Report(awkward.STUDY, [awkward.awkward()])
    for table in COLUMNS:
        for row in csv.reader(io.StringIO(report.to_csv(table))):
            for cell in row:
                assert cell.isprintable()
                assert not cell.startswith(("=", "+", "@"))
                assert not cell.startswith("-") or float(cell) < 0
    results = pd.read_csv(io.StringIO(report.to_csv("results")))
    assert {"'=1+1", "'-1+1", "-1", "a_b & 5%", "好评"} <= set(results.level)
    assert results.difference.min() < -10
    assert {"=1+1", awkward.CONTROL} <= set(report.frame("results").level)


def _rendered(markdown):
    """The text of each paragraph, heading and cell, and the kinds of inline markup used."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    assert "html_block" not in {token.type for token in tokens}
    inline = [token.children for token in tokens if token.type == "inline"]
    texts = ["".join(child.content for child in children) for children in inline]
    return texts, {child.type for children in inline for child in children}


def test_markdown_renders_names_as_they_were_written():
    report = Report(awkward.STUDY, [awkward.awkward()])
    texts, markup = _rendered(report.to_markdown())
    assert markup == {"text", "strong_open", "strong_close"}
    assert texts[:2] == [awkward.STUDY, report.answer[0]]
    assert {*awkward.NAMES, *awkward.SCRIPTS, awkward.CONTROL_SHOWN, awkward.FACTOR} <= set(texts)


@pytest.mark.parametrize("method", ["to_markdown", "to_latex"])
def test_a_table_does_not_reformat_names_that_look_like_numbers(method):
    names = ["007", "1e5", "0.10", "nan", "True"]
    record = simulate({"a": dict.fromkeys(names, 0)}, data=["level", "1.50"], examples=100)
    text = getattr(Report("s", [record]), method)()
    assert {*names, "1.50"} <= {cell.strip(" \\") for cell in re.split(r"[|&\n]", text)}


@pytest.mark.parametrize("name", ["1. first", "2) second", "- dash", "+ plus", "# hash", "> quote"])
def test_a_name_does_not_start_a_markdown_block(name):
    assert _rendered(f"- {escaping.markdown(name)}")[0] == [name]


@pytest.mark.parametrize("method", ["to_markdown", "to_latex"])
def test_documents_give_the_gaps_and_then_the_papers_cells(report, method):
    text = getattr(report, method)()
    summary = report.findings[0].panels[0].baseline.summary
    cell = f"{summary.mean:.2f} ({summary.min:.2f}, {summary.max:.2f})"
    assert text.index("Unfinished") < text.index("MemoryError") < text.index(cell)
    assert all(level in text for level in FACTORS["regions"])


def test_latex_escapes_names():
    text = Report("s", [awkward.awkward()]).to_latex()
    for escaped in (
        r"a\_b \& 5\%",
        r"\$x\$",
        "{[}red{]}",
        r"a\textbar{}b",
        r"\ensuremath{<}script",
    ):
        assert f"\n{escaped}" in text
    assert "\x1b" not in text
    assert all(f"\n{name} &" in text for name in awkward.SCRIPTS)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    record = awkward.awkward([*awkward.NAMES, awkward.CONTROL, r"\input{absent}"])
    (tmp_path / "report.tex").write_text(Report(awkward.STUDY, [record]).to_latex())
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,longtable}"
        r"\begin{document}\input{report}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
