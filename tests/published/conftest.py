"""The scripts in analysis/ are no package: they import each other as they do when run."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "analysis"))
