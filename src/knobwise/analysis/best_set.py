"""The configs that cannot be told from the best, by Gupta's subset selection."""

from collections.abc import Sequence

from knobwise.analysis.contrasts import between
from knobwise.analysis.findings import Row
from knobwise.analysis.results import Results
from knobwise.analysis.statistics.intervals import ALPHA
from knobwise.analysis.statistics.verdicts import gain


def best_set(rows: Sequence[Row], results: Results) -> tuple[Row, ...]:
    """The best-scoring config of a panel, then those that it does not clearly beat.

    The truly best one is left out only if one of its rivals beats it by luck. Each test allows for
    the number of rivals, so it does not matter that the scores picked the leader.
    """
    metric = results.metric
    distinct: dict[str, Row] = {}
    for row in rows:
        distinct.setdefault(row.key, row)
    scores = {row: gain(row.summary.mean, metric) for row in distinct.values() if row.summary}
    if not scores:
        return ()
    leader, *others = sorted(scores, key=lambda row: -scores[row])
    alpha, baseline = ALPHA / max(len(distinct) - 1, 1), rows[0].key

    def verdict(row: Row) -> str | None:
        comparison = results.comparison(between(row.key, baseline))
        return comparison.verdict if comparison else None

    def is_beaten(row: Row) -> bool:
        """The set never goes against a verdict."""
        if verdict(row) == "worse" or (row.is_baseline and "better" in map(verdict, scores)):
            return True
        lead = between(leader.key, row.key)
        found = results.estimate(lead)
        return bool(found and gain(found.difference, metric) > 0 and results.p_value(lead) < alpha)

    return (leader, *(row for row in others if not is_beaten(row)))
