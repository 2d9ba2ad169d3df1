"""What a report says of factors together: interactions, main effects and the best configs."""

from collections.abc import Sequence

from knobwise.analysis.findings import Comparison, Findings, Interaction, Panel, Row, Side
from knobwise.analysis.report.statement import MOST_NAMED, Statement, gain_phrase, where
from knobwise.analysis.report.tables import Table, levels
from knobwise.analysis.report.wording import NO_VALUE, Figures, across_label, count, join_names
from knobwise.analysis.statistics.verdicts import gain

Pairs = dict[tuple[str, str], list[Interaction]]


def by_pair(study: Findings) -> Pairs:
    """The interactions of each two factors."""
    pairs: Pairs = {}
    for one in study.interactions:
        pairs.setdefault((one.sides[0].factor, one.sides[1].factor), []).append(one)
    return pairs


def place_of(study: Findings, data: str, across: dict[str, str]) -> str:
    """The data set and the `across` values, as far as they tell a place from the others."""
    several = len({panel.data for panel in study.panels}) > 1
    return ", ".join(filter(None, [data if several else "", across_label(across)]))


def best_answer(study: Findings) -> list[Statement]:
    """The best config of the first few panels, and those that may be as good."""
    figures, answer = Figures(study.metric), []
    for panel in [panel for panel in study.panels if panel.best][:MOST_NAMED]:
        leader, *others = panel.best
        assert leader.summary is not None
        rest = f" {_name(leader)} scores {figures.score(leader.summary.mean)}"
        if others:
            names = "; ".join(map(_name, others[:MOST_NAMED]))
            more = f"; and {len(others) - MOST_NAMED} more" if others[MOST_NAMED:] else ""
            rest += f". {count(len(others), 'other')} cannot be told from it: {names}{more}."
        else:
            rest += ", and beats every other config that has a score."
        is_better = leader.comparison and leader.comparison.verdict == "better"
        answer.append(
            Statement("tune" if is_better else "small", f"Best{where(study, [panel])}:", rest)
        )
    return answer


def best_across(study: Findings) -> list[Statement]:
    """On one data set, the highest score, if an interaction puts it with other `across` values."""
    if len(study.manifest.data_sets) > 1 or not any(
        one.verdict == "interacts" and one.is_across for one in study.interactions
    ):
        return []
    scored = [
        (row.summary.mean, panel, row)
        for panel in study.panels
        for row in panel.rows
        if row.summary
    ]
    scored.sort(key=lambda found: -gain(found[0], study.metric))
    (score, panel, row), first = scored[0], study.panels[0]
    theirs = [found[0] for found in scored if found[1] is first]
    if panel is first or not theirs:
        return []
    figures = Figures(study.metric)
    rest = (
        f" {_name(row)} with {across_label(panel.across)} scores {figures.score(score)}, and the "
        f"best with {across_label(first.across)} {figures.score(theirs[0])}. Both were picked for "
        "their scores: `retune` tests best against best."
    )
    return [Statement("small", "Highest:", rest)]


def _name(row: Row) -> str:
    return "the baseline" if row.is_baseline else row.label


def interaction_answer(study: Findings) -> list[Statement]:
    """A statement for each two factors that interact, and one each on those that add up or may."""
    answer = []
    additive: list[str] = []
    undecided: list[str] = []
    for (first, second), members in by_pair(study).items():
        verdicts = {one.verdict for one in members}
        if "interacts" in verdicts:
            clearest = max((one for one in members if one.verdict == "interacts"), key=_clarity)
            place = place_of(study, clearest.data, clearest.across)
            rest = f" {f'on {place}, ' if place else ''}{_in_words(study, clearest)}"
            answer.append(Statement("tune", f"{first} and {second} interact:", rest))
        elif not members[0].is_across:
            (additive if verdicts == {"additive"} else undecided).append(f"{first} with {second}")
    if additive:
        rest = f" {join_names(additive, MOST_NAMED)}, to within {Figures(study.metric).margin}."
        answer.append(Statement("leave", "The effects add up for", rest))
    if undecided:
        rest = f" {join_names(undecided, MOST_NAMED)}."
        answer.append(Statement("undecided", "Undecided on the interaction of", rest))
    if (tried := sum(one.tried for one in study.screened)) or study.screened:
        text = (
            f"Of {sum(one.possible for one in study.screened):,} pairs of levels, {tried:,} were "
            "run together, chosen by their effects alone. Nothing is known of the others."
        )
        answer.append(Statement("context", "", text))
    return answer


def _clarity(interaction: Interaction) -> tuple[int, float]:
    """One that changes the advice goes before a larger one that does not."""
    assert interaction.comparison is not None
    return max(map(_contrast, interaction.sides)), abs(interaction.comparison.difference)


def _contrast(side: Side) -> int:
    """How much its verdict changes with the other side: 3 if it flips, and 0 if it stays."""
    verdicts = {one.verdict if one else None for one in (side.alone, side.together)}
    if len(verdicts) == 1:
        return 0
    return 2 * ("better" in verdicts) + ("worse" in verdicts)


def _in_words(study: Findings, interaction: Interaction) -> str:
    """`lr=0.1 helps only with batch_size=256: it gains … there, and … with batch_size=32.`"""
    side, other = sorted(interaction.sides, key=lambda one: (one.is_across, -_contrast(one)))
    if not (side.alone and side.together):
        return f"the effect of {side.label} depends on {other.factor}."
    without = f"{other.factor}={other.base}" if other.base else f"the baseline's {other.factor}"
    cases = [(side.together, other.label), (side.alone, without)]
    cases.sort(key=lambda case: {"better": 0, "worse": 1}.get(case[0].verdict or "", 2))
    (first, first_place), (second, second_place) = cases
    gains = [
        gain_phrase(study.metric, gain(one.difference, study.metric)) for one in (first, second)
    ]
    figures = f"{gains[0]} with {first_place}, and {gains[1]} with {second_place}"
    verb = {"better": "helps", "worse": "hurts"}.get(first.verdict or "")
    if not verb or first.verdict == second.verdict:
        return f"{side.label} {figures}."
    if second.verdict in ("same", "worse"):
        claim = f"{verb} only with {first_place}"
    else:
        claim = f"clearly {verb} only with {first_place}"
    return f"{side.label} {claim}. It {gains[0]} there, and {gains[1]} with {second_place}."


def tables(study: Findings) -> list[Table]:
    """Of the `across` keys, the main effects, the interactions and the best configs."""
    found = across_tables(study) + main_effect_tables(study)
    found += [interaction_table(study, pair, members) for pair, members in by_pair(study).items()]
    return found + best_tables(study)


def across_tables(study: Findings) -> list[Table]:
    if not (keys := study.across):
        return []
    return [levels(keys, panel, "the `across` values at the baseline") for panel in keys.panels]


def main_effect_tables(study: Findings) -> list[Table]:
    if not study.main_effects:
        return []
    figures = Figures(study.metric)
    rows = _grouped(
        [place_of(study, one.data, one.across) for one in study.main_effects],
        [
            [
                f"{one.factor}={one.level}",
                *_cells(figures, one.comparison),
                one.comparison.verdict or "no verdict" if one.comparison else "no verdict",
            ]
            for one in study.main_effects
        ],
    )
    title = f"Main effects: each level's change in {figures.unit}, as a mean over the other factors"
    return [Table(title, ["level", "diff.", "95% interval", "verdict"], "lrrl", rows)]


def interaction_table(
    study: Findings, pair: tuple[str, str], members: Sequence[Interaction]
) -> Table:
    figures = Figures(study.metric)
    rows = _grouped(
        [place_of(study, one.data, one.across) for one in members],
        [
            [
                " with ".join(side.level for side in one.sides),
                *_cells(figures, one.comparison),
                one.verdict or "no verdict",
            ]
            for one in members
        ],
    )
    title = f"{' with '.join(pair)}: the change in {figures.unit} beyond the sum of their effects"
    if over := members[0].averaged_over:
        title += f", as a mean over {join_names(over)}"
    return Table(title, ["levels", "diff.", "95% interval", "verdict"], "lrrl", rows)


def best_tables(study: Findings) -> list[Table]:
    """Where the answer cannot name them all."""
    return [
        _best_table(study, panel)
        for number, panel in enumerate(panel for panel in study.panels if panel.best)
        if number >= MOST_NAMED or len(panel.best) > MOST_NAMED + 1
    ]


def _best_table(study: Findings, panel: Panel) -> Table:
    figures = Figures(study.metric)
    rows = [[row.label, figures.spread(row.summary)] for row in panel.best]
    title = f"The configs that cannot be told from the best{where(study, [panel])}"
    return Table(f"{title}: {figures.heading}", ["config", "mean (min, max)"], "lr", rows)


def _cells(figures: Figures, comparison: Comparison | None) -> list[str]:
    if comparison is None:
        return [NO_VALUE, NO_VALUE]
    return [figures.signed(comparison.difference), figures.interval(comparison.interval)]


def _grouped(places: Sequence[str], rows: Sequence[list[str]]) -> list[list[str]]:
    """The rows under a heading for each place, if it has a name."""
    groups: dict[str, list[list[str]]] = {}
    for place, row in zip(places, rows, strict=True):
        groups.setdefault(place, [[place]] if place else []).append(row)
    return [row for group in groups.values() for row in group]
