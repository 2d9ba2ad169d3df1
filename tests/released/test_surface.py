"""A change here is a change to the public surface: add to it, document it, and remove nothing."""

import inspect
from pathlib import Path

import click

import knobwise
from knobwise.cli import main
from knobwise.search_spaces.keys import DataKeys, MetricKeys, StudyKeys, SuiteKeys, TuneKeys

DOCS = Path(__file__).parents[2] / "docs"
READING = "set text label task drop sheet encoding json"
COMMAND = "vary maximize minimize watch"
LIMITS = "jobs cpus-per-trial gpus-per-trial device trial-timeout"
OPTIONS = {
    "data show": "text label task drop sheet encoding json",
    "demo": "set jobs in-process retrain json",
    "doctor": "address json",
    "export": f"{READING} {COMMAND} out data level sampled device",
    "init": f"{READING} {COMMAND} out",
    "list": "all json",
    "delete": "yes json",
    "show": "json",
    "logs": "follow address",
    "plan": f"{READING} {COMMAND} jobs cpus-per-trial",
    "predict": "text lines sheet encoding json keep top trust",
    "recipe": f"{READING} {LIMITS} in-process budget vectors",
    "report": "metric goal html csv markdown latex json",
    "run": f"{READING} {COMMAND} {LIMITS} in-process address retrain debug level replicate fold "
    "budget",
    "status": "address json",
    "stop": "address json",
    "submit": f"{READING} {COMMAND} {LIMITS} address tune retrain configs budget",
    "tune": f"{READING} {COMMAND} {LIMITS} in-process configs budget",
    "ui": "port no-browser",
    "vectors show": "json",
}
ARGUMENTS = {
    "StudyCV": "estimator param_grid scoring n_jobs refit cv verbose pre_dispatch error_score "
    "return_train_score replicates margin name",
    "demo": "jobs in_process",
    "doctor": "address",
    "export": "study out overrides text label data level sampled device",
    "init": "file out overrides text label",
    "list_studies": "",
    "delete": "study",
    "show": "study",
    "load": "folder trust",
    "logs": "job address",
    "plan": "study overrides text label jobs cpus_per_trial",
    "predict": "folder texts text keep top trust",
    "recipe": "file budget vectors overrides text label limits",
    "report": "study metric table html csv markdown latex goal",
    "run": f"study overrides text label {LIMITS.replace('-', '_')} retrain debug in_process "
    "level replicate fold budget",
    "status": "job address",
    "stop": "job address",
    "submit": "study address tune configs budget retrain overrides text label limits",
    "tune": "study configs budget overrides text label limits",
    "ui": "port browser",
}
KEYS = {
    StudyKeys: "format name description data model baseline across factors replicates folds seed "
    "metric margin requirements tune design command watch gpu interactions retune "
    "min_replicates max_replicates",
    SuiteKeys: "format name description include",
    DataKeys: "path train test validation text label group sheet encoding sample tokens "
    "max_tokens name task drop",
    MetricKeys: "name goal pattern",
    TuneKeys: "configs replicates parallel space",
}


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")
        else:
            yield prefix + name, command


def test_the_commands_and_their_options():
    found = {
        name: {flag[2:] for one in command.params for flag in one.opts if flag.startswith("--")}
        for name, command in commands(main)
    }
    assert found == {name: set(options.split()) for name, options in OPTIONS.items()}
    page = (DOCS / "commands.md").read_text()
    names = [*found, *(f"--{option}" for options in found.values() for option in options)]
    assert [name for name in names if f"`{name}" not in page] == []


def test_the_python_api():
    assert set(knobwise.__all__) == {*ARGUMENTS, "InputError", "Result", "RunError", "Trial"}
    signatures = {name: inspect.signature(getattr(knobwise, name)) for name in ARGUMENTS}
    assert {name: " ".join(found.parameters) for name, found in signatures.items()} == ARGUMENTS
    page = (DOCS / "python-api.md").read_text()
    assert [name for name in knobwise.__all__ if f"`{name}" not in page] == []


def test_the_keys_of_a_study():
    assert {kind: " ".join(kind.model_fields) for kind in KEYS} == KEYS
