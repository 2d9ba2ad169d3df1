"""The tutorial's commands, as they stand in the docs."""

import os
import re
import sys
from pathlib import Path

import pytest

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


@pytest.mark.timeout(900)
def test_every_command_works(project, network):
    project.environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    blocks = re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(), flags=re.DOTALL)
    _, shown, first, _, second = (project.run(one, program=["bash", "-ec"]) for one in blocks)
    assert "The text is column 'sentence', and the label is column 'part'." in shown.stdout
    assert "have a vector in hf:" in first.stderr
    assert "linear" in first.stdout
    assert "embed" in first.stdout
    assert "macro-F1" in (project.folder / "answer.md").read_text()
    assert "10 to run" in second.stderr
    baseline = project.json("report", "sentences.yaml")["results"][0]
    assert baseline["mean"] > baseline["guessing"] + 15
