"""What a model says of itself: `fit.defaults`, `fit.gpu` and `fit.deterministic`."""

import ast
import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from knobwise.errors import InputError
from knobwise.values import checked

_ATTRIBUTES = ("defaults", "gpu", "deterministic")
_NAME_FIELDS = ("id", "name", "asname")


@dataclass(frozen=True)
class Declaration:
    defaults: dict[str, Any] | None
    """None if the model takes any setting."""
    gpu: bool
    deterministic: bool


def of_function(name: str, function: Callable[..., Any]) -> Declaration:
    if inspect.isclass(function) or inspect.iscoroutinefunction(function):
        raise InputError(f"The model {name} must be a plain function, `def fit(settings, trial)`.")
    try:
        _check_signature(name, inspect.signature(function))
    except ValueError as error:
        raise InputError(f"The model {name} cannot be called: {error}.") from error
    layers = [function]
    while isinstance(layers[0], partial):
        layers.insert(0, layers[0].func)
    given = {key: getattr(f, key) for f in layers for key in _ATTRIBUTES if hasattr(f, key)}
    return _declaration(name, given)


def of_source(name: str, text: str, function: str) -> Declaration | None:
    """Read it without running the file. None unless it is a plain `def` and plain literals."""
    definition = None
    given: dict[str, Any] = {}
    for statement in _parse(text).body:
        match statement:
            case ast.FunctionDef(name=defined, decorator_list=[]) if defined == function:
                definition, given = statement, {}
            case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=owner), attr=key)]) if (
                owner == function
            ):
                try:
                    given[key] = ast.literal_eval(statement.value)
                except (ValueError, TypeError):
                    return None
            case _ if definition and _may_change(statement, function):
                return None
    if definition is None:
        return None
    _check_signature(name, _signature(definition.args))
    return _declaration(name, given)


def is_script(text: str, function: str) -> bool:
    """Whether a file lacks this name, and importing it would parse our arguments or train."""
    statements = [one for one in _parse(text).body if not _is_main_guard(one)]
    if any(_may_change(statement, function) for statement in statements):
        return False
    words = {getattr(node, "attr", None) for node in ast.walk(_parse(text))}
    has_guard = len(statements) < len(_parse(text).body)
    runs = any(
        isinstance(one, ast.For | ast.While | ast.With)
        or (isinstance(one, ast.Expr) and isinstance(one.value, ast.Call))
        for one in statements
    )
    takes_trial = any(isinstance(n, ast.arg) and n.arg == "trial" for n in ast.walk(_parse(text)))
    return not takes_trial and (has_guard or runs or bool(words & {"parse_args", "argv"}))


def may_give_model(text: str) -> bool:
    """Whether source has a call that could fill `Result.model`."""
    try:
        calls = [node for node in ast.walk(_parse(text)) if isinstance(node, ast.Call)]
    except SyntaxError:  # a notebook's cell
        return True
    for call in calls:
        keys = {keyword.arg for keyword in call.keywords}
        is_full = None in keys or len(call.args) > 3 or ast.Starred in map(type, call.args)
        if "model" in keys or (is_full and ast.unparse(call.func).endswith("Result")):
            return True
    return False


@lru_cache(maxsize=1)
def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test) == "__name__ == '__main__'"


def _may_change(statement: ast.stmt, function: str) -> bool:
    """Whether running a statement after the definition could replace or alter the function."""
    if _is_main_guard(statement):
        return False
    names = (getattr(node, key, None) for node in ast.walk(statement) for key in _NAME_FIELDS)
    return any(name in (function, "*") for name in names)


def _signature(arguments: ast.arguments) -> inspect.Signature:
    Parameter = inspect.Parameter
    positional = [*arguments.posonlyargs, *arguments.args]
    required = len(positional) - len(arguments.defaults)
    parameters = [
        Parameter(
            argument.arg,
            Parameter.POSITIONAL_OR_KEYWORD,
            default=Parameter.empty if place < required else ...,
        )
        for place, argument in enumerate(positional)
    ]
    if arguments.vararg:
        parameters.append(Parameter(arguments.vararg.arg, Parameter.VAR_POSITIONAL))
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        if default is None:
            parameters.append(Parameter(argument.arg, Parameter.KEYWORD_ONLY))
    return inspect.Signature(parameters)


def _check_signature(name: str, signature: inspect.Signature) -> None:
    names = list(signature.parameters)
    problem = InputError(
        f"The model {name} takes ({', '.join(names)}), but it is called as fit(settings, trial). "
        "Give it those two parameters, in that order, and any others a default."
    )
    try:
        signature.bind("settings", "trial")
    except TypeError:
        raise problem from None
    if names[0] == "trial":
        raise problem


def _declaration(name: str, given: Mapping[str, Any]) -> Declaration:
    gpu, deterministic = given.get("gpu", False), given.get("deterministic", False)
    for key, value in (("gpu", gpu), ("deterministic", deterministic)):
        if not isinstance(value, bool):
            raise InputError(f"The model {name} sets `{key}` to {value!r}. Use True or False.")
    if (defaults := given.get("defaults")) is None:
        return Declaration(None, gpu, deterministic)
    if not isinstance(defaults, Mapping):
        raise InputError(
            f"The model {name} sets `defaults` to {defaults!r}. Use a dict, like {{'rate': 0.1}}."
        )
    try:
        return Declaration(checked(defaults), gpu, deterministic)
    except ValueError as error:
        raise InputError(f"Each of the `defaults` of the model {name} {error}.") from error
