"""The study that `--vary ... -- COMMAND` stands for."""

import re
import shlex
from pathlib import Path
from typing import Any

from knobwise.errors import InputError
from knobwise.search_spaces.loading import load_studies
from knobwise.search_spaces.study import Study
from knobwise.search_spaces.yaml_text import parse_yaml
from knobwise.values import label
from knobwise.workflows.request import CommandLine, Request


def command_study(request: Request, line: CommandLine) -> Study:
    if request.columns:
        raise InputError(
            "--text and --label are for a labelled file. A command loads its own data."
        )
    if bool(line.maximize) == bool(line.minimize):
        raise InputError(
            "Name the score that the command prints, with either --maximize NAME or --minimize "
            "NAME."
        )
    varied: dict[str, list[Any]] = {}
    for text in line.vary:
        name, equals, values = text.partition("=")
        if not (name and equals) or name in varied:
            raise InputError(f"--vary {text}: give each setting once, as in --vary lr=0.1,0.01.")
        varied[name] = _values(name, values, for_hydra="{overrides}" in line.words)
    scripts = (word for word in line.words if re.fullmatch(r"[\w./-]+\.\w{1,3}", word))
    goal = "maximize" if line.maximize else "minimize"
    keys = {
        "name": Path(next(scripts, line.words[0])).stem,
        "format": 1,
        "command": _as_line(line.words),
        **({"watch": list(line.watch)} if line.watch else {}),
        "metric": {"name": line.maximize or line.minimize, "goal": goal},
        "baseline": {name: values[0] for name, values in varied.items()},
        "factors": {name: values[1:] for name, values in varied.items() if values[1:]},
        "replicates": "auto",
    }
    _, (study,) = load_studies(keys, request.overrides, origin="The command line")
    return study


def _values(name: str, text: str, *, for_hydra: bool) -> list[Any]:
    """Text with commas between the values, or with brackets or quotes a YAML list's content."""
    if re.search(r"""(^|,)\s*[\[{"']""", text):
        return parse_yaml(f"[{text}]", f"--vary {name}", ("factors", name)).value
    return [(_as_hydra_reads if for_hydra else _scalar)(part) for part in text.split(",")]


def _as_hydra_reads(text: str) -> Any:
    if re.fullmatch(r"-?\d+\.\d*|true|false|null", text, re.IGNORECASE):
        return parse_yaml(text.lower(), "--vary").value
    return _scalar(text)


def _scalar(text: str) -> Any:
    """A number, a boolean or null. What may be a code, as `1.10` or `007`, stays as it is."""
    if re.fullmatch(r"-?\d+(\.\d+)?[eE][+-]?\d{1,2}|-?[\d.]+|true|false|null", text):
        value = parse_yaml(text, "--vary").value
        if label(value) == text or "e" in text.lower() or re.fullmatch(r"-?0\.\d+", text):
            return value
    return text


def _as_line(words: tuple[str, ...]) -> str | list[str]:
    """One line, as people write it, unless an argument would need quotes."""
    is_plain = all(shlex.quote(bare) == bare for bare in (re.sub("[{}]", "", w) for w in words))
    return " ".join(words) if is_plain else list(words)
