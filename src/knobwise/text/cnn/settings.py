"""The CNN's settings. The defaults are the baseline of Zhang & Wallace 2015."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from knobwise.errors import suggest
from knobwise.text.patience import parse_patience, without_unset_patience
from knobwise.trainable import settings as check
from knobwise.trainable.model import SettingError, Settings

ONE_HOT = "one-hot"
ACTIVATIONS = ("relu", "tanh", "sigmoid", "softplus", "identity", "cube", "tanh-cube")
"""All of them rise with x, so a maximum may be taken before them."""

PoolingKind = Literal["max", "k-max", "local-max", "average", "local-average"]
_SIZED: dict[str, PoolingKind] = {
    "k-max": "k-max",
    "local-max": "local-max",
    "local-average": "local-average",
}
_LARGEST_POOL = 1000


@dataclass(frozen=True)
class Pooling:
    kind: PoolingKind = "max"
    size: int | None = None
    """The k of k-max, or the number of windows that a local pool covers."""

    @classmethod
    def parse(cls, value: Any) -> "Pooling":
        if value in ("max", "k-max:1", "local-max:all"):
            return cls("max")
        if value in ("average", "local-average:all"):
            return cls("average")
        name, _, size = str(value).partition(":")
        if name not in _SIZED:
            forms = ["max", "average", *(f"{kind}:{size or 3}" for kind in _SIZED)]
            raise SettingError(
                "pooling", f"pooling cannot be {value!r}. {suggest(str(value), forms)}"
            )
        if not (size.isdecimal() and len(size) < 9 and 1 <= int(size) <= _LARGEST_POOL):
            rule = f"{name}:N with a whole number N from 1 to {_LARGEST_POOL:,}, as in {name}:3"
            raise check.refusal("pooling", rule, value)
        return cls("max") if (name, int(size)) == ("k-max", 1) else cls(_SIZED[name], int(size))

    def __str__(self) -> str:
        return self.kind if self.size is None else f"{self.kind}:{self.size}"


@dataclass(frozen=True)
class CnnSettings:
    vectors: str | tuple[str, ...] = "word2vec"
    static: bool = False
    regions: tuple[int, ...] = (3, 4, 5)
    maps: int = 100
    """The number of feature maps for each region size."""
    activation: str = "relu"
    pooling: Pooling = Pooling()
    dropout: float = 0.5
    max_norm: float | None = 3.0
    epochs: int = 25
    batch_size: int = 50
    patience: int | None = None

    @classmethod
    def parse(cls, settings: Settings) -> "CnnSettings":
        """Check the settings and fill in the defaults. Two spellings of a model come out equal."""
        check.check_keys("cnn", settings, KEYS)
        given = cls().as_json() | dict(settings)
        vectors = check.vector_sources("vectors", given["vectors"])
        if isinstance(vectors, tuple) and ONE_HOT in vectors:
            problem = f"{ONE_HOT} cannot stand beside other vectors. Give it a level of its own."
            raise SettingError("vectors", problem)
        regions = check.whole_numbers("regions", given["regions"], low=1, high=100, most=16)
        epochs = check.whole_number("epochs", given["epochs"], low=1, high=10_000)
        return cls(
            vectors=vectors,
            static=check.flag("static", given["static"]) or vectors == ONE_HOT,
            regions=tuple(sorted(regions)),
            maps=check.whole_number("maps", given["maps"], low=1, high=10_000),
            activation=check.choice("activation", given["activation"], ACTIVATIONS),
            pooling=Pooling.parse(given["pooling"]),
            dropout=check.rate("dropout", given["dropout"]),
            max_norm=check.positive_or_none("max_norm", given["max_norm"]),
            epochs=epochs,
            batch_size=check.whole_number("batch_size", given["batch_size"], low=1, high=10_000),
            patience=parse_patience(given.get("patience"), epochs),
        )

    def as_json(self) -> dict[str, Any]:
        return without_unset_patience(asdict(self)) | {
            "vectors": self.vectors if isinstance(self.vectors, str) else list(self.vectors),
            "regions": list(self.regions),
            "pooling": str(self.pooling),
        }

    @property
    def one_hot(self) -> bool:
        return self.vectors == ONE_HOT


KEYS = tuple(field.name for field in fields(CnnSettings))
