"""How the error is spent over the planned looks of `replicates: auto`."""

import numpy as np
from scipy.special import ndtri, owens_t

_MOST_CORRELATION = 1 - 1e-9


def last_look_alpha(alpha: float, information: np.ndarray) -> float:
    """The level to test at in the last look, if all looks together may err with chance `alpha`.

    `information` is each look's precision as a share of the last one's, and each look is tested
    at that share of this level. Looks that know nearly the same tend to err together, so they
    cost nearly nothing.
    """
    if len(information) == 1:
        return alpha
    # Rarer errors overlap less, so their cost at the lowest level that it could be is a bound.
    lowest = alpha / len(information)
    return alpha * lowest / max(_chance_of_any_error(lowest * information, information), lowest)


def _chance_of_any_error(levels: np.ndarray, information: np.ndarray) -> float:
    """Hunter's bound: the sum of the looks' levels, less what each shares with the next."""
    limits = -ndtri(levels / 2)
    now, then = limits[:-1], limits[1:]
    correlation = np.minimum(np.sqrt(information[:-1] / information[1:]), _MOST_CORRELATION)
    spread = np.sqrt(1 - correlation**2)
    # Owen's formula for two normal variables that are both beyond their limits, on either side.
    shared = (levels[:-1] + levels[1:]) / 2 - 2 * (
        owens_t(now, (then - correlation * now) / (now * spread))
        + owens_t(then, (now - correlation * then) / (then * spread))
    )
    return float(levels.sum() - shared.clip(0).sum())
