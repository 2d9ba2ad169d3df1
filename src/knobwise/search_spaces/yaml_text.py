"""YAML as plain data with line numbers.

It is YAML 1.2, where `1e-5` is a number and `no` is a word. No tag can build an object.
"""

import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from knobwise.errors import InputError

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000


@dataclass
class Parsed:
    value: Any
    lines: dict[Place, int] = field(default_factory=dict)


def parse_yaml(text: bytes | str, origin: str) -> Parsed:
    """Keys come back as the text that was typed, so a level called `0.50` keeps its name."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{origin} is over {MAX_BYTES:,} bytes, more than a study may be.")
    yaml = YAML(typ="safe", pure=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text)
            reader = _Reader(yaml, origin)
            return Parsed(None if root is None else reader.read(root, ()), reader.lines)
    except RecursionError:
        raise InputError(f"{origin} is nested more than {MAX_DEPTH} deep. Flatten it.") from None
    except YAMLError as error:
        raise InputError(_syntax_message(error, origin)) from None


def dump_yaml(value: Any) -> str:
    """YAML text in the mapping's own order, with lists and innermost mappings on one line."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _ListsOnOneLine
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 100
    text = io.StringIO()
    yaml.dump(value, text)
    return text.getvalue()


class _ListsOnOneLine(SafeRepresenter):
    def represent_sequence(self, tag: Any, sequence: Any, flow_style: Any = None) -> SequenceNode:
        return super().represent_sequence(tag, sequence, flow_style=True)


class _Reader:
    """Turns nodes into plain data. Aliases are copied, within the limits."""

    def __init__(self, yaml: YAML, origin: str) -> None:
        self._yaml, self._origin = yaml, origin
        self._values = 0
        self.lines: dict[Place, int] = {}

    def read(self, node: Node, place: Place) -> Any:
        self._values += 1
        if len(place) > MAX_DEPTH:
            raise self._error(node, f"it is nested more than {MAX_DEPTH} deep. Flatten it.")
        if self._values > MAX_VALUES:
            raise self._error(node, f"a study may hold at most {MAX_VALUES:,} values. Split it.")
        tag = node.tag or ""
        if not tag.startswith("tag:yaml.org,2002:") or "python" in tag:
            raise self._error(node, "a study cannot use tags. Remove it, or quote the value.")
        self.lines.setdefault(place, node.start_mark.line + 1)
        if isinstance(node, SequenceNode):
            return [self.read(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, place)
        if not tag.endswith((":null", ":bool", ":int", ":float")):
            return node.value  # a date stays text
        try:
            return self._yaml.constructor.construct_object(node)
        except (ValueError, KeyError):
            raise self._error(
                node, f"{node.value[:40]!r} is not a valid value. Quote it."
            ) from None

    def _mapping(self, node: MappingNode, place: Place) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key.value, str):
                raise self._error(key, "a key must be a name, not a list or a mapping. Quote it.")
            if key.tag.endswith(":merge"):
                for mapping in self._merges(value, place):
                    merged = mapping | merged
            elif key.value in own:
                raise self._error(key, f"{key.value!r} is given twice. Remove one.")
            else:
                self.lines[(*place, key.value)] = key.start_mark.line + 1
                own[key.value] = self.read(value, (*place, key.value))
        return merged | own

    def _merges(self, node: Node, place: Place) -> Iterator[dict[str, Any]]:
        for item in node.value if isinstance(node, SequenceNode) else [node]:
            if not isinstance(item, MappingNode):
                raise self._error(item, "`<<` merges mappings only.")
            yield self.read(item, (*place, "<<"))

    def _error(self, node: Node, problem: str) -> InputError:
        return InputError(f"{self._origin}, line {node.start_mark.line + 1}: {problem}")


def _syntax_message(error: YAMLError, origin: str) -> str:
    if (mark := getattr(error, "problem_mark", None)) is None:
        return f"{origin} is not text in UTF-8 or UTF-16. Save it as UTF-8."
    problem = str(getattr(error, "problem", ""))
    fix = (
        "Indent with spaces, not tabs."
        if "\\t" in problem
        else "Check the indentation, brackets and quotes there and on the line before."
    )
    return f"{origin}, line {mark.line + 1}: this is not valid YAML ({problem}). {fix}"
