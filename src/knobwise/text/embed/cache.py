"""The embeddings that this machine has computed: `embeddings-v1/ID.db`, which can be deleted.

Each encoder has a SQLite table from a text's SHA-256 to its little-endian float32 embedding.
"""

import hashlib
import logging
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import numpy as np

from knobwise.errors import InputError
from knobwise.text.download import cache_dir
from knobwise.text.embed.encoder import Encoder
from knobwise.text.embed.files import EncoderFiles
from knobwise.wording import counted

log = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 512
"""An interrupted run loses no more than these."""
_SECONDS_BETWEEN_NOTICES = 30


def embeddings(files: EncoderFiles, texts: Sequence[str], device: str | None) -> np.ndarray:
    """(texts, width) for different texts. The encoder is loaded only if one of them is new."""
    path = cache_dir() / "embeddings-v1" / f"{files.identity}.db"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as cache:
            cache.execute(
                "CREATE TABLE IF NOT EXISTS texts (hash BLOB PRIMARY KEY, embedding BLOB)"
            )
            if new := [text for text in texts if _look_up(cache, text) is None]:
                _encode(files, new, device, cache)
            return np.stack([np.frombuffer(_look_up(cache, text), "<f4") for text in texts])
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"The cache of embeddings {path} cannot be used ({error}). Delete it, make room there, "
            "or set KNOBWISE_CACHE to another folder."
        ) from error


def _encode(
    files: EncoderFiles, texts: list[str], device: str | None, cache: sqlite3.Connection
) -> None:
    contents = files.read()
    log.info("Encoding %s with %s.", counted(len(texts), "text"), files.name)
    encoder, told = Encoder(files.name, contents, device), time.monotonic()
    texts = sorted(texts, key=len, reverse=True)  # a batch is padded to its longest text
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        if time.monotonic() - told > _SECONDS_BETWEEN_NOTICES:
            told = time.monotonic()
            log.info("Encoded %s of %s.", f"{start:,}", counted(len(texts), "text"))
        part = texts[start : start + _TEXTS_AT_ONCE]
        rows = encoder(part).astype("<f4")
        if not np.isfinite(rows).all():
            raise InputError(
                f"The sentence encoder {files.name} gives numbers that are not finite. Choose "
                "another `encoder`."
            )
        pairs = zip(map(_hash, part), map(bytes, rows), strict=True)
        with cache:
            cache.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", pairs)


def _look_up(cache: sqlite3.Connection, text: str) -> Any:
    found = cache.execute("SELECT embedding FROM texts WHERE hash = ?", [_hash(text)]).fetchone()
    return found and found[0]


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()
