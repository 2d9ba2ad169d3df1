"""The pairs of factors that a study's `interactions` names, checked against its factors."""

from itertools import combinations

from knobwise.errors import suggest
from knobwise.search_spaces.places import Place
from knobwise.search_spaces.study import Study


def pairs_of(study: Study) -> list[tuple[str, str]]:
    """Each pair once. One with an `across` key is left out, since that has its trials anyway."""
    given, error = study.keys.interactions, study.document.error
    names = [*study.factors, *study.across]
    if given and len(names) < 2:
        raise error(("interactions",), "an interaction takes two factors. Add one to `factors`.")
    if given == "all":
        every = list(combinations(study.factors, 2))
        for pair in every:
            check_apart(study, pair, ("interactions",), "List the pairs to run in place of `all`.")
        return every
    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for position, named in enumerate(given):
        place = ("interactions", position)
        if len(named) != 2 or named[0] == named[1]:
            problem = "name two different factors. `design: grid` runs more than two together."
            raise error(place, problem)
        for name in named:
            if name not in names:
                raise error(place, f"there is no factor {name!r}. {suggest(name, names)}")
        one, other = named
        if one in study.factors and other in study.factors:
            check_apart(study, (one, other), place, "Drop this pair, or give each its own setting.")
            pairs.setdefault(frozenset(named), (one, other))
    return list(pairs.values())


def check_apart(study: Study, pair: tuple[str, str], place: Place, fix: str) -> None:
    """Refuse two factors that change the same setting, as one would undo the other."""
    ours, theirs = ({key for one in study.factors[name] for key in one.places} for name in pair)
    if shared := sorted(ours & theirs):
        problem = f"{pair[0]} and {pair[1]} both set `{shared[0]}`, so they cannot be combined."
        raise study.document.error(place, f"{problem} {fix}")
