"""Write several whole runs to any store, in the quickest way that it has."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from knobwise.tracking.entities import WholeRun, texts
from knobwise.tracking.formats import mark_as_unchanged
from knobwise.tracking.insertion import Insertion
from knobwise.tracking.store import Store


class Batch:
    """A run is in the store by the time that `commit` returns, and may be there earlier."""

    def __init__(
        self,
        store: Store,
        scratch: Path | None = None,
        on_answer: Callable[[], None] = lambda: None,
    ) -> None:
        self._store, self._scratch, self._on_answer = store, scratch, on_answer
        self._insertion = Insertion(store.location) if store.takes_insertions else None

    def add(self, run: WholeRun) -> str:
        """Returns its id in the store."""
        if self._insertion is None:
            return self._write_with_client(run)
        self._insertion.add(run)
        return run.id

    def commit(self) -> None:
        if self._insertion:
            self._insertion.commit()

    def _write_with_client(self, run: WholeRun) -> str:
        """The run is RUNNING until it is whole."""
        client = self._store.client
        info = client.create_run(run.experiment, run.start_time, texts(run.tags), run.name).info
        self._on_answer()
        run.data.log(client, info.run_id)
        self._on_answer()
        if run.files:
            self._upload(run, info.run_id, keep_copies=not info.artifact_uri.startswith("file:"))
            self._on_answer()
        client.set_terminated(info.run_id, run.status, run.end_time)
        return str(info.run_id)

    def _upload(self, run: WholeRun, run_id: str, *, keep_copies: bool) -> None:
        """With copies in the cache, the report need not fetch them."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            for name, content in run.files.items():
                Path(folder, name).write_bytes(content)
            self._store.client.log_artifacts(run_id, folder)
            for name in run.files if keep_copies else ():
                cached = self._store.location.cached(run_id, name)
                cached.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(Path(folder, name), cached)
                mark_as_unchanged(cached, run.end_time)
