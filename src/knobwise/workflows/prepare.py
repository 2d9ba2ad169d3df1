"""From a request to the design of its studies."""

import logging
import os
import shlex
from dataclasses import replace

from knobwise.designs.suite import Suite
from knobwise.errors import InputError
from knobwise.search_spaces.loading import is_study, load_studies
from knobwise.workflows.init import checked_starter, save_starter
from knobwise.workflows.request import CommandLine, Request

log = logging.getLogger(__name__)


def prepare(request: Request, *, save: bool = False) -> Suite:
    """Check all that can be checked without Ray, MLflow or a large download.

    With `save`, the study that is made for a labelled file or a command is written out as YAML.
    """
    if is_study(request.study):
        if request.columns:
            raise InputError(request.misplaced_columns)
        return Suite.of(*load_studies(request.study, request.overrides))
    study, suite = checked_starter(request)
    if save and isinstance(request.study, str | os.PathLike | CommandLine):
        path = save_starter(study)
        log.info("The study is saved as %s, for you to edit and run again.", path)
        design, command = suite.only_study(), shlex.join(["knobwise", "run", str(path)])
        design.manifest = replace(design.manifest, command=command)
    return suite
