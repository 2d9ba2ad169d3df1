"""The command that runs one trial again, where it can be watched."""

import shlex

from knobwise.records import Manifest


def repeat_command(manifest: Manifest, trial: str, *, in_suite: bool) -> str:
    """A Python call for a study that has no file."""
    (*names, data), replicate, fold = next(
        (names, replicate, folds.index(trial) + 1)
        for level in manifest.levels
        for config, names in manifest.names_in(level).items()
        for replicate, folds in enumerate(manifest.configs[config].trials, 1)
        if trial in folds
    )
    if len(manifest.truths) > 1:
        names.append(data)
    if in_suite:
        names.append(f"study={manifest.name}")
    numbers = {key: n for key, n in (("replicate", replicate), ("fold", fold)) if n > 1}
    if not manifest.command:
        arguments = {"level": names if names[1:] else names[0], **numbers}
        listed = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
        return f"knobwise.run(study, debug=True, {listed})"
    flags = ["--debug", *(word for name in names for word in ("--level", name))]
    flags += [word for key, number in numbers.items() for word in (f"--{key}", str(number))]
    return with_flags(shlex.split(manifest.command), flags)


def with_flags(words: list[str], flags: list[str]) -> str:
    end = words.index("--") if "--" in words else len(words)  # what follows is the user's command
    return shlex.join([*words[:end], *flags, *words[end:]])
