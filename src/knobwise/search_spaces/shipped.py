"""The studies that come with knobwise and run by name."""

from pathlib import Path

_IN_A_WHEEL = Path(__file__).parent / "shipped_studies"
_IN_A_CHECKOUT = Path(__file__).parents[3] / "search_spaces"


def shipped_studies() -> dict[str, Path]:
    folder = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else _IN_A_CHECKOUT
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}
