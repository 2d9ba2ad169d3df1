"""Open the store in MLflow's UI."""

import logging
import threading
import webbrowser

from knobwise.tracking import Location, serve_ui
from knobwise.workflows.reporting import open_store

log = logging.getLogger(__name__)


def browse(port: int, *, browser: bool) -> None:
    """Serve until interrupted. A tracking server has a UI of its own, so that one is opened."""

    def show(address: str) -> None:
        log.info("The MLflow UI is at %s", address)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address]).start()

    location = Location.from_environment()
    if location.uri.startswith(("http://", "https://")):
        show(str(location))
    else:
        serve_ui(open_store(), port, show)
