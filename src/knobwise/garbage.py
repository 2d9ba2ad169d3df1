"""Settings for the processes that knobwise owns. A caller's own process is left as it is."""

import atexit
import gc


def collect_less_often() -> None:
    """Importing Ray or MLflow makes a million objects that never die, and so does a long study.

    At Python's default, scanning them again and again takes a fifth of the start-up, and its
    last scan half a second at the exit.
    """
    gc.set_threshold(50_000, 10, 10)
    atexit.register(gc.freeze)


def reuse_freed_memory() -> None:
    """An analysis makes thousands of short-lived arrays, and glibc would hand each back at once.

    It keeps blocks up to the size of the largest that it has seen freed: see mallopt(3).
    """
    bytes(2**24)
