"""The settings of `lim`. The defaults are Kuefler's 300-wide LIM without an LSTM."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from knobwise.text.cnn.settings import ONE_HOT
from knobwise.text.patience import parse_patience, without_unset_patience
from knobwise.trainable import settings as check
from knobwise.trainable.model import SettingError, Settings

MERGES = ("product", "concatenation")
RECURRENCES = ("none", "one-way", "two-way-product", "two-way-concatenation")
_RECURRENT_EPOCHS = 50
_NONE: tuple[Any, ...] = (None, "none", [], ())


@dataclass(frozen=True)
class LimSettings:
    vectors: str | tuple[str, ...] = "glove-50"
    regions: tuple[int, ...] = (1, 2, 5)
    """Empty for no convolution."""
    filters: int = 300
    """The total over all branches."""
    bottleneck: int | None = None
    """The channels of a 1×1 convolution before each filter that is wider than one word."""
    input_pool: int | None = None
    """The window of one more branch, which max-pools the word vectors."""
    recurrence: str = "none"
    merge: str = "product"
    units: int = 300
    """The width of the LSTM and of each dense layer."""
    dropout: float = 0.1
    learning_rate: float = 1e-5
    decay: float = 0.96
    decay_every: int = 8
    epochs: int = 80
    batch_size: int = 20
    patience: int | None = None

    @classmethod
    def parse(cls, settings: Settings) -> "LimSettings":
        """Check the settings and fill in the defaults. Two spellings of a model come out equal."""
        check.check_keys("lim", settings, KEYS)
        given = cls().as_json() | dict(settings)
        recurrence = check.choice("recurrence", given["recurrence"] or "none", RECURRENCES)
        if recurrence != "none" and "epochs" not in settings:
            given["epochs"] = _RECURRENT_EPOCHS

        def count(key: str, low: int = 1, high: int = 10_000) -> int:
            return check.whole_number(key, given[key], low=low, high=high)

        parsed = cls(
            vectors=check.vector_sources("vectors", given["vectors"]),
            regions=_regions(given["regions"]),
            filters=count("filters"),
            bottleneck=None if given["bottleneck"] in _NONE else count("bottleneck"),
            input_pool=None if given["input_pool"] in _NONE else count("input_pool", 2, 100),
            recurrence=recurrence,
            merge=check.choice("merge", given["merge"], MERGES),
            units=count("units"),
            dropout=check.rate("dropout", given["dropout"]),
            learning_rate=check.positive("learning_rate", given["learning_rate"]),
            decay=check.positive("decay", given["decay"]),
            decay_every=count("decay_every"),
            epochs=count("epochs"),
            batch_size=count("batch_size"),
            patience=parse_patience(given.get("patience"), count("epochs")),
        )._without_unused_settings()
        parsed._check_together()
        return parsed

    def as_json(self) -> dict[str, Any]:
        vectors = self.vectors if isinstance(self.vectors, str) else list(self.vectors)
        lists = {"vectors": vectors, "regions": list(self.regions)}
        return without_unset_patience(asdict(self)) | lists

    @property
    def directions(self) -> int:
        return min(RECURRENCES.index(self.recurrence), 2)

    @property
    def has_both_trunks(self) -> bool:
        return bool(self.regions and self.directions)

    def learning_rate_in(self, epoch: int) -> float:
        """The decayed learning rate. Epochs count from 1."""
        return self.learning_rate * self.decay ** ((epoch - 1) // self.decay_every)

    def _without_unused_settings(self) -> "LimSettings":
        """A copy in which the settings of parts that the network lacks have their defaults."""
        unused = {
            "filters": not self.regions,
            "input_pool": not self.regions,
            "bottleneck": max(self.regions, default=1) == 1,
            "merge": not self.has_both_trunks,
            "decay_every": self.decay == 1,
        }
        return replace(self, **{key: getattr(LimSettings, key) for key in unused if unused[key]})

    def _check_together(self) -> None:
        if ONE_HOT in (self.vectors if isinstance(self.vectors, tuple) else [self.vectors]):
            problem = f"The model lim reads word vectors, so vectors cannot be {ONE_HOT}."
            raise SettingError("vectors", f"{problem} Name pretrained ones, or use the model cnn.")
        if self.decay > 1:
            raise check.refusal("decay", "a number above 0 and at most 1", self.decay)
        if not self.regions and not self.directions:
            problem = "With no regions and no recurrence, nothing reads the text."
            raise SettingError("regions", f"{problem} Give regions, or set recurrence to one-way.")
        if self.filters < (branches := len(self.regions) + bool(self.input_pool)):
            raise check.refusal("filters", f"at least {branches}, one a branch", self.filters)
        if self.has_both_trunks and self.merge == "product" and self.filters != self.units:
            raise SettingError(
                "filters" if self.filters != LimSettings.filters else "units",
                f"A product of the two trunks needs as many filters as units, but there are "
                f"{self.filters} and {self.units}. Make them equal, or set merge to concatenation.",
            )


KEYS = tuple(field.name for field in fields(LimSettings))


def _regions(value: Any) -> tuple[int, ...]:
    if value in _NONE:
        return ()
    return tuple(sorted(check.whole_numbers("regions", value, low=1, high=100, most=16)))
