"""A sentence encoder in memory: all that knobwise asks of sentence-transformers."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from knobwise.errors import InputError
from knobwise.exported.saved_model import ModelFiles
from knobwise.text.embed.files import MODULES, files_of_later_modules


class Encoder:
    """Threads may share it. With no `device` it takes a GPU if there is one."""

    def __init__(self, name: str, files: dict[str, bytes], device: str | None) -> None:
        files_of_later_modules(files[MODULES], f"{MODULES} of {name}")
        from huggingface_hub import constants
        from sentence_transformers import SentenceTransformer

        constants.HF_HUB_DISABLE_TELEMETRY = True
        self._lock = threading.Lock()  # a tokenizer changes its own settings at each call
        try:
            with ModelFiles({}, files).on_disk() as folder, _no_progress_bars():
                self._model = SentenceTransformer(
                    str(folder),
                    device=device,
                    local_files_only=True,
                    trust_remote_code=False,
                    model_kwargs={"dtype": "float32"},
                )
            self.width = self._model.encode(["a"], show_progress_bar=False).shape[1]
        except Exception as error:  # each kind of damaged file raises something else
            cause = " ".join(str(error).split())[:200]
            raise InputError(
                f"The sentence encoder {name} cannot be loaded ({type(error).__name__}: {cause}). "
                "Get its files again if they are damaged, or choose another `encoder`."
            ) from error

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width) float32. A text is cut at the encoder's own limit."""
        valid = [text.encode(errors="replace").decode() for text in texts]
        with self._lock:
            rows = self._model.encode(valid, show_progress_bar=False)
        return np.asarray(rows, dtype=np.float32).reshape(len(texts), self.width)


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    from transformers.utils import logging

    was_on = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if was_on:
            logging.enable_progress_bar()
