"""The files of a sentence encoder, in a folder or on the Hugging Face hub. None can run code."""

import hashlib
import json
import os
import re
from functools import cached_property
from pathlib import Path

from knobwise.errors import InputError
from knobwise.hashing import digest
from knobwise.text.vectors.hub_files import CONFIG, TOKENIZER, WEIGHTS, FolderFiles, HubFiles, Use

VERSION = 1
"""Part of every encoder's identity. Raise it when a change would give a text another embedding."""
MODULES = "modules.json"

_TOKENIZER_CONFIG = "tokenizer_config.json"
_OPTIONAL = (
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "special_tokens_map.json",
)
_FILES_OF_LATER_MODULES = {"Pooling": [CONFIG], "Dense": [CONFIG, WEIGHTS], "Normalize": []}
_USE = Use(
    prefix="",
    subject="The sentence encoder {name} is",
    way_on="set `encoder` to a folder that holds one, or use the model `linear` instead.",
    layout=(
        f"Choose a model that sentence-transformers saved, with {MODULES}, {TOKENIZER} and a "
        f"single {WEIGHTS}. `SentenceTransformer(NAME).save(FOLDER)` makes one of any encoder."
    ),
)


class EncoderFiles:
    """Opening them fetches the small files. The weights stay on the hub until they are read."""

    def __init__(self, spec: str, base: Path) -> None:
        name = spec.removeprefix("hf:")
        folder = base / os.path.expanduser(name)  # noqa: PTH111 - Path's raises on an unknown ~user
        local = os.path.isdir(folder)  # noqa: PTH112 - Path's raises on a name that is too long
        self.name = folder.resolve().name if local else name
        self._files = FolderFiles(folder, _USE) if local else HubFiles(name, _USE)
        self._hashes = {file: self._files.sha256(file) for file in self._names()}
        self.identity = digest(["encoder", self._hashes, VERSION])

    @cached_property
    def width(self) -> int:
        """About that of an embedding, for a fit that is only timed."""
        try:
            return int(json.loads(self._files.path(CONFIG).read_bytes())["hidden_size"])
        except (LookupError, TypeError, ValueError):
            return 768

    def read(self) -> dict[str, bytes]:
        """All that the identity covers, and so all that is ever loaded or exported."""
        contents = {file: self._files.path(file).read_bytes() for file in self._hashes}
        for file, content in contents.items():
            if hashlib.sha256(content).hexdigest() != self._hashes[file]:
                raise InputError(
                    f"{self._files.path(file)} changed after the study was planned. Run it again."
                )
        return contents

    def _names(self) -> list[str]:
        files = self._files
        # The tokenizer's config is fetched last, so a cache that has it lacks no optional file.
        is_whole = files.is_here(MODULES) and files.is_here(_TOKENIZER_CONFIG)
        path = files.path(MODULES)
        later = files_of_later_modules(path.read_bytes(), str(path))
        optional = [
            file for file in _OPTIONAL if (files.is_here if is_whole else files.fetch)(file)
        ]
        return [MODULES, CONFIG, TOKENIZER, WEIGHTS, *later, *optional, _TOKENIZER_CONFIG]


def files_of_later_modules(modules: bytes, where: str) -> list[str]:
    """Those after the transformer. A `modules.json` with any other kind of module is refused."""
    try:
        first, *later = [(str(one["type"]), str(one["path"])) for one in json.loads(modules)]
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{where} is not a list of modules. Get the file again.") from None
    files = []
    for number, (kind, folder) in enumerate([first, *later]):
        known, place = (_FILES_OF_LATER_MODULES, r"\w+") if number else ({"Transformer": []}, "")
        name = kind.rpartition(".")[2]
        is_ours = kind.startswith("sentence_transformers.") and name in known
        if not (is_ours and re.fullmatch(place, folder, re.ASCII)):
            raise InputError(
                f"{where} has the module {kind!r} in the folder {folder!r}. knobwise runs no code "
                "that comes with a model, so choose an encoder made of sentence-transformers' own "
                "Transformer, followed by its Pooling, Dense and Normalize."
            )
        files += [f"{folder}/{file}" for file in known[name]]
    return files
