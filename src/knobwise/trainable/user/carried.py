"""A user's object, with all of their code that it uses, as plain data that any process can load."""

import pickle
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from knobwise.errors import InputError
from knobwise.hashing import digest
from knobwise.trainable.user import traces
from knobwise.trainable.user.importer import importable, show_in_tracebacks
from knobwise.trainable.user.sources import sources_of_imports


class Carried:
    def __init__(self, name: str, value: Any, base: Path) -> None:
        """`name` is that of the model which uses it."""
        from knobwise.trainable.user.fingerprint import Fingerprint
        from knobwise.trainable.user.pickling import dumps

        fingerprint = Fingerprint()
        try:
            code = fingerprint.of(value).hex()
            self.pickled = dumps(value)
        except Exception as error:  # An object's own way of pickling may raise anything.
            culprit = f"`{' → '.join(fingerprint.trail)}`" if fingerprint.trail else "something"
            raise InputError(
                f"The model {name} uses {culprit}, which cannot be sent to another process "
                f"({error}). Create it inside the function, or put the model in a file and name "
                "it as my_model.py:fit."
            ) from error
        self.has_bytecode = bool(fingerprint.listings)
        self.listings = {name: text for name, text in fingerprint.listings.items() if text}
        self.sources = sources_of_imports(fingerprint.imports, [*fingerprint.folders, base])
        self.version = digest([code, {file.module: file.text for file in self.sources.files}])
        versions = {
            one: getattr(sys.modules.get(one), "__version__", "") for one in fingerprint.packages
        }
        self.libraries = {one: str(found) for one, found in versions.items() if found}
        """The version of each library that one of its classes comes from."""

    def load(self) -> Any:
        """A new copy."""
        if self.has_bytecode:
            traces.note_function()
        show_in_tracebacks(self.listings)
        return pickle.loads(self.pickled)

    def importable(self) -> AbstractContextManager[None]:
        """Inside, its functions can import the user's files."""
        return importable(self.sources)
