"""The files of a Hugging Face model: in a folder, in the hub's cache, or on the hub."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from knobwise.errors import InputError
from knobwise.text.vectors.cache import content_hash

log = logging.getLogger(__name__)

CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"

_TIMEOUT_SECONDS = 10
_ANNOUNCED_BYTES = 5_000_000


class Use(NamedTuple):
    """What a model is wanted for, as the parts of its error messages."""

    prefix: str
    """What a study writes before the model's name."""
    subject: str
    way_on: str
    """What to do without a download."""
    layout: str


_VECTORS = Use(
    prefix="hf:",
    subject="The vectors {name} are",
    way_on="or set `vectors` to `random` or `trained`, which need no download.",
    layout=(
        f"Choose a model that has {CONFIG}, {TOKENIZER} and a single {WEIGHTS}: weights in other "
        "forms are not read, because they could run code."
    ),
)


class MissingFileError(InputError):
    """The model is there, and lacks one of its files."""


class FolderFiles:
    def __init__(self, folder: Path, use: Use = _VECTORS) -> None:
        self._folder, self._use = folder.absolute(), use

    def is_here(self, filename: str) -> bool:
        return (self._folder / filename).is_file()

    fetch = is_here

    def path(self, filename: str) -> Path:
        if not self.is_here(filename):
            raise MissingFileError(f"{self._folder} has no {filename}. {self._use.layout}")
        return self._folder / filename

    def sha256(self, filename: str) -> str:
        return content_hash(self.path(filename))


class HubFiles:
    """The files of one commit. The hub is asked only for what its cache here lacks."""

    def __init__(self, repository: str, use: Use = _VECTORS) -> None:
        self._repository, self._use = repository, use

    def is_here(self, filename: str) -> bool:
        return self._in_cache(filename, self._commit) is not None

    def fetch(self, filename: str) -> bool:
        """Download a file that a model may lack, and say whether it has it."""
        try:
            self.path(filename)
        except MissingFileError:
            return False
        return True

    def path(self, filename: str) -> Path:
        return self._download(filename, self._commit)

    def sha256(self, filename: str) -> str:
        """The file's hash. For weights it is the hub's ETag, so nothing is downloaded."""
        if filename.endswith(WEIGHTS) and not self.is_here(filename):
            etag = self._metadata(filename, self._commit).etag or ""
            if re.fullmatch("[0-9a-f]{64}", etag):
                return etag
        return content_hash(self.path(filename))

    @cached_property
    def _commit(self) -> str:
        return self._download(CONFIG, "main").parent.name

    def _download(self, filename: str, revision: str) -> Path:
        if path := self._in_cache(filename, revision):
            return path
        size = self._metadata(
            filename, revision
        ).size  # Offline this fails, and a download retries.
        if size and size >= _ANNOUNCED_BYTES:
            what = f"{filename} of {self._repository} ({size / 1e6:,.0f} MB)"
            log.info("Downloading %s from the Hugging Face hub.", what)
        with self._hub(filename) as hub:
            return Path(hub.hf_hub_download(self._repository, filename, revision=revision))

    def _in_cache(self, filename: str, revision: str) -> Path | None:
        with self._hub(filename) as hub:
            path = hub.try_to_load_from_cache(self._repository, filename, revision=revision)
        return Path(path) if isinstance(path, str) else None

    def _metadata(self, filename: str, revision: str) -> Any:
        with self._hub(filename) as hub:
            url = hub.hf_hub_url(self._repository, filename, revision=revision)
            return hub.get_hf_file_metadata(url, timeout=_TIMEOUT_SECONDS)

    @contextmanager
    def _hub(self, filename: str) -> Iterator[Any]:
        """The hub's client, without telemetry. Its errors become `InputError`s."""
        import huggingface_hub
        from huggingface_hub import constants, errors

        constants.HF_HUB_DISABLE_TELEMETRY = True
        # Its HTTP library, and so this class, differs from one major version to the next.
        transport_error = errors.HTTPError  # type: ignore[attr-defined]
        use = self._use
        name = use.prefix + self._repository
        try:
            yield huggingface_hub
        except errors.HFValidationError as error:
            raise InputError(
                f"{name} is neither a folder nor a model's name on the Hugging Face hub. "
                f"Write it like {use.prefix}sentence-transformers/all-MiniLM-L6-v2."
            ) from error
        except (OSError, transport_error) as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status == 404 and filename != CONFIG:
                raise MissingFileError(f"{name} has no {filename}. {use.layout}") from error
            if status in (401, 403, 404):
                raise InputError(
                    f"The Hugging Face hub does not offer {name} (status {status}). Check the "
                    f"spelling, run `hf auth login` if it is private or gated, {use.way_on}"
                ) from error
            cause = " ".join(str(error).split())[:80] or type(error).__name__
            raise InputError(
                f"{use.subject.format(name=name)} not on this machine and could not be downloaded "
                f"from the Hugging Face hub ({cause}). Connect and try again, {use.way_on}"
            ) from error
