"""A data set's results as the rows of a table, with its factors ranked."""

from collections.abc import Sequence

from knobwise.analysis.best_set import best_set
from knobwise.analysis.contrasts import is_grid, weights_of
from knobwise.analysis.findings import Comparison, Interval, Panel, Row
from knobwise.analysis.metrics.own import Evidence, OwnMetric
from knobwise.analysis.results import Results
from knobwise.analysis.statistics.caveats import count_trials
from knobwise.analysis.statistics.importance import LevelResult, rank_on_panel
from knobwise.records import Level


def make_panel(plan: Sequence[Level], results: Results) -> Panel:
    """`plan` has the panel's levels, with its baseline first."""
    baseline, definition, metric = plan[0], results.definition, results.metric
    across = ", ".join(f"{key}={value}" for key, value in baseline.across.items())
    rows = tuple(_row(level, baseline.config, results) for level in plan)
    tested = (weights_of(level.comparison) for level in plan if len(level.factors) == 1)
    family = max((results.family(weights).size for weights in tested if weights), default=1)
    has_best = is_grid(results.record.manifest) or any(row.combined for row in rows)
    evidence: Evidence = definition.evidence if isinstance(definition, OwnMetric) else "predictions"
    return Panel(
        title=f"{baseline.data} ({across})" if across else baseline.data,
        data=baseline.data,
        across=baseline.across,
        classes=results.truth.classes,
        examples=0 if evidence == "runs" else results.items.count,
        folds=results.truth.fold_count,
        guessing=None if metric.is_own else float(definition.guess(results.items).mean()),
        rows=rows,
        factors=rank_on_panel(level_results(plan, results), family, metric),
        evidence=evidence,
        best=best_set(rows, results) if has_best else (),
    )


def level_results(plan: Sequence[Level], results: Results) -> dict[str, dict[str, LevelResult]]:
    """By factor and level, for the levels that change one factor from the baseline."""
    levels = [level for level in plan if len(level.factors) == 1]
    factors: dict[str, dict[str, LevelResult]] = {level.factor: {} for level in levels}
    for level in levels:
        if weights := weights_of(level.comparison):
            factors[level.factor][level.name] = LevelResult(
                level.data, results.estimate(weights), results.adjusted[weights]
            )
    return factors


def _row(level: Level, baseline: str, results: Results) -> Row:
    record, manifest = results.record, results.record.manifest
    summary, weights = results.summary(level.config), weights_of(level.comparison)
    comparison = results.comparison(weights)
    if level.comparison and not weights and summary:
        comparison = _comparison_with_itself(len(summary.scores))
    config = results.chosen(level.config)
    candidates = tuple(manifest.configs[key] for key in manifest.candidates.get(level.config, ()))
    retuned = {key: config.settings[key] for key in manifest.retuned if key in config.settings}
    return Row(
        factor=level.factor,
        level=level.name,
        config=config,
        is_baseline=level.config == baseline,
        trials=count_trials(candidates or [config], record),
        summary=summary,
        comparison=comparison,
        problem=results.problem(level.config) or results.problem(weights),
        stopped=(record.stopped or {}).get(weights),
        candidates=candidates,
        retuned=retuned if candidates and summary else None,
        combined=level.factors if len(level.factors) > 1 else {},
    )


def _comparison_with_itself(replicates: int) -> Comparison:
    zero = Interval(0.0, 0.0)
    return Comparison(
        replicates=replicates,
        difference=0.0,
        interval=zero,
        seed_interval=zero,
        p_value=1.0,
        verdict="same",
        remedy=None,
        wrong_way=None,
        wrong_way_one_fold=None,
    )
