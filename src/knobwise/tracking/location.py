"""Where the store is."""

import errno
import os
import re
from dataclasses import dataclass
from pathlib import Path

from knobwise.errors import InputError
from knobwise.hashing import digest

CREDENTIALS = ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")


@dataclass(frozen=True)
class Location:
    home: Path
    """Holds the embedded store, and in any case the reports and results on their way."""
    tracking_uri: str | None = None
    """None for the embedded store."""
    snapshot: Path | None = None
    """A folder with a copy of a read-only store's database, which SQLite cannot open in place."""

    @classmethod
    def from_environment(cls) -> "Location":
        home = Path(os.environ.get("KNOBWISE_HOME") or "knobwise-runs").expanduser().resolve()
        uri = os.environ.get("MLFLOW_TRACKING_URI") or None
        return cls(home, None if uri == sqlite_uri(home / "mlflow.db") else uri)

    def __str__(self) -> str:
        """Without any password."""
        return re.sub(r"(?<=://)[^/]*@", "", self.tracking_uri or "") or str(self.home)

    @property
    def uri(self) -> str:
        return self.tracking_uri or sqlite_uri(self.database)

    @property
    def embedded(self) -> bool:
        return self.tracking_uri is None

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def exists(self) -> bool:
        return not self.embedded or self.database.is_file()

    @property
    def database(self) -> Path:
        return (self.snapshot or self.home) / "mlflow.db"

    @property
    def is_read_only(self) -> bool:
        paths = (self.home, self.home / "mlflow.db")
        return self.embedded and any(p.exists() and not os.access(p, os.W_OK) for p in paths)

    @property
    def artifacts(self) -> Path:
        return self.home / "artifacts"

    @property
    def outbox(self) -> Path:
        return self.home / "outbox" / ("embedded" if self.embedded else digest(str(self)))

    @property
    def cache(self) -> Path:
        """Copies of a server's artifacts, by run. They never change, and can be deleted."""
        return self.home / "cache"

    def cached(self, run_id: str, name: str) -> Path:
        return self.cache / run_id[:2] / f"{run_id}-{name}"

    def report_path(self, study: str) -> Path:
        stem = re.sub(r"[^\w.-]+", "-", study).strip(".-")[:50]
        unique = stem if stem == study else f"{stem}-{digest(study)[:6]}".lstrip("-")
        return self.home / "reports" / f"{unique}.html"

    def make_home(self) -> None:
        try:
            if self.is_read_only:
                raise OSError(errno.EROFS, "it is read-only")
            self.home.mkdir(parents=True, exist_ok=True)
            (self.home / "lock").touch()
        except OSError as error:
            raise InputError(
                f"Cannot write to the store {self.home}: {error.strerror}. Set KNOBWISE_HOME to a "
                "folder of your own."
            ) from None


def sqlite_uri(database: Path) -> str:
    return "sqlite:///" + str(database).replace("%", "%25").replace("?", "%3F")
