"""Which model to use, in a study that has several. The answer, `export` and `tune` all ask here."""

from knobwise.analysis.findings import Findings, Metric, Panel, Row
from knobwise.analysis.report.statement import MOST_NAMED, Statement, where
from knobwise.analysis.report.wording import Figures, join_names
from knobwise.analysis.statistics.verdicts import gain

_FACTOR = "model"


def row_to_use(panel: Panel, metric: Metric) -> Row:
    """The level that gains most of those that are `better`, or else the baseline.

    Another model counts even while its lead is undecided. Keeping the baseline guards against
    noise where a setting is concerned, but which model a study starts from is no evidence for it.
    """
    gains = {panel.baseline: 0.0}
    for row in panel.rows:
        if comparison := row.comparison:
            is_open = comparison.verdict in ("undecided", None) and is_other_model(row, panel)
            if is_open or comparison.verdict == "better":
                gains[row] = gain(comparison.difference, metric)
    return max(gains, key=gains.__getitem__)


def is_other_model(row: Row, panel: Panel) -> bool:
    differs = row.config.model != panel.baseline.config.model
    return differs or (_FACTOR in row.factors and not row.is_baseline)


def is_proven(row: Row) -> bool:
    return row.comparison is not None and row.comparison.verdict == "better"


def model_answer(study: Findings) -> list[Statement]:
    """One statement, if another model has been compared with the baseline's."""
    panels = [panel for panel in study.panels if _rivals(panel)]
    if not panels:
        return []
    if len(study.panels) == 1:
        return [_on_one_panel(panels[0], study.metric)]
    chosen: dict[str, list[Panel]] = {}
    unproven = []
    for panel in panels:
        row = row_to_use(panel, study.metric)
        chosen.setdefault(_name(row), []).append(panel)
        if not _is_settled(row, panel):
            unproven.append(panel)
    lead = "; ".join(name + where(study, own) for name, own in chosen.items())
    rest = " Only each model's difference from the baseline is tested"
    rest += f", and the choice may be noise{where(study, unproven)}." if unproven else "."
    return [Statement("undecided" if unproven else "tune", f"Use {lead}.", rest)]


def _on_one_panel(panel: Panel, metric: Metric) -> Statement:
    row, baseline, figures = row_to_use(panel, metric), panel.baseline, Figures(metric)
    name, rivals = _name(row), _rivals(panel)

    def score(one: Row) -> str:
        assert one.summary is not None
        return figures.score(one.summary.mean)

    others = [one for one in rivals if one is not row]
    others.sort(key=lambda one: -gain(one.comparison.difference if one.comparison else 0, metric))
    scores = join_names((f"{score(one)} for {_name(one)}" for one in others), MOST_NAMED)
    rest = f" its {metric.label} is {score(row)}"
    if row is baseline:
        rest += f", against {scores}."
        if doubtful := [_name(one) for one in rivals if _is_undecided(one)]:
            rest += f" Its lead over {join_names(doubtful, MOST_NAMED)} may be noise."
        elif close := [_name(one) for one in rivals if _verdict(one) == "same"]:
            rest += f" It is within {figures.margin} of {join_names(close, MOST_NAMED)}."
    else:
        rest += f", against {score(baseline)} for the baseline, {_name(baseline)}. That lead "
        rest += "is more than noise." if is_proven(row) else "may be noise."
        if others:
            rest += f" It is not tested against the other models: {scores}."
        if any(not is_other_model(one, panel) for one in panel.rows[1:]):
            rest += f" The advice on settings is for {_name(baseline)}."
    if row is baseline or is_proven(row):
        return Statement("tune" if _is_settled(row, panel) else "undecided", f"Use {name}:", rest)
    return Statement("undecided", f"Use {name}, the better bet:", rest)


def _rivals(panel: Panel) -> list[Row]:
    return [row for row in panel.rows if row.comparison and is_other_model(row, panel)]


def _verdict(row: Row) -> str | None:
    return row.comparison.verdict if row.comparison else None


def _is_undecided(row: Row) -> bool:
    return _verdict(row) in ("undecided", None)


def _is_settled(row: Row, panel: Panel) -> bool:
    if row is panel.baseline:
        return not any(map(_is_undecided, _rivals(panel)))
    return is_proven(row)


def _name(row: Row) -> str:
    """`embed`, or `cnn with maps=200`."""
    factors, config = dict(row.factors), row.config
    name = factors.pop(_FACTOR, None) or str(config.settings.get(_FACTOR, config.model))
    changes = ", ".join(f"{factor}={level}" for factor, level in factors.items())
    return f"{name} with {changes}" if changes else name
