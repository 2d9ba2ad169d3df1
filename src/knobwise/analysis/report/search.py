"""The report on a finished search, for every format."""

from dataclasses import asdict, dataclass
from typing import Any

from knobwise.analysis.report.search_wording import SearchWording
from knobwise.analysis.report.statement import Statement
from knobwise.analysis.report.tables import Table
from knobwise.analysis.report.wording import (
    NO_VALUE,
    Figures,
    count,
    duration,
    percent,
    setting_text,
)
from knobwise.analysis.selection.record import Finalist, Proposal, Search
from knobwise.analysis.statistics.verdicts import gain
from knobwise.values import as_json, is_same

_MOST_LISTED, _MOST_NAMED = 5, 3
_WHY_KEEP_BASELINE = {
    "same": "is too small to care about",
    "undecided": "proves nothing, and it had no lead to speak of in the search",
    "worse": "is a loss",
}


@dataclass(frozen=True)
class SearchReport:
    search: Search

    @property
    def title(self) -> str:
        kind = "The recipe" if self.search.verb == "recipe" else "The search"
        return f"{kind} on {self.search.data}"

    @property
    def answer(self) -> list[Statement]:
        warnings = [Statement("undecided", "Caution:", f" {one}") for one in self.search.warnings]
        return [*self._failures(), self._decision(), *warnings, *self._cheapest(), *self._context()]

    @property
    def tables(self) -> list[Table]:
        return [self._finalists(), self._space(), self._leaders(), self._settings()]

    def to_json(self) -> dict[str, Any]:
        search = self.search.with_settings(as_json)
        best = search.best
        return {
            "study": search.study,
            "data": search.data,
            "verb": search.verb,
            "metric": search.metric.name,
            "best": best.settings,
            "model": best.model,
            "naive": best.naive,
            "estimate": best.estimate,
            "estimate_interval": best.interval,
            "baseline": search.baseline.estimate,
            **asdict(search.confirmation),
            "keep_baseline": search.keeps_baseline,
            "unproven": search.unproven,
            "chosen": asdict(search.chosen),
            "cheapest": asdict(search.cheapest),
            "fits": search.fits,
            "cost": search.cost and asdict(search.cost),
            "command": search.command,
            **self._extent(),
            "space": [
                {"name": one.name, "values": one.values, "reason": one.reason}
                for one in search.space
            ],
            "warnings": search.warnings,
            "importance": search.importance,
            "proposals": [asdict(proposal) for proposal in search.proposals],
        }

    def _extent(self) -> dict[str, Any]:
        search, job = self.search, self.search.job
        sizes = {"searched": search.searched, "held_back": search.held_back}
        if job is None:
            return {"examples": sizes}
        return {
            "goal": "maximize" if search.metric.higher_is_better else "minimize",
            "margin": search.metric.margin,
            "evidence": job.evidence,
            "covers": self._wording.covers,
            "seeds": {"searched": job.searched_seeds, "fresh": job.fresh_seeds},
            "items": sizes if search.held_back else None,
        }

    @property
    def _wording(self) -> SearchWording:
        return SearchWording.of(self.search)

    @property
    def _figures(self) -> Figures:
        return Figures(self.search.metric)

    def _changes(self, finalist: Finalist) -> str:
        """The settings that differ from the baseline's: `maps=200, dropout=0.1`."""
        baseline = self.search.baseline
        before = {"model": baseline.model, **baseline.settings}
        after = {"model": finalist.model, **finalist.settings}
        changed = (
            key for key in after if key not in before or not is_same(before[key], after[key])
        )
        return ", ".join(f"{key}={setting_text(after[key])}" for key in changed) or "the baseline"

    def _failures(self) -> list[Statement]:
        """A statement for each of the commonest causes, and one for the rest."""
        by_cause: dict[str, list[str]] = {}
        for proposal in self.search.proposals:
            if proposal.cause:
                by_cause.setdefault(proposal.cause, []).append(proposal_name(proposal))
        groups = sorted(by_cause.items(), key=lambda group: -len(group[1]))
        if rest := [name for _, names in groups[_MOST_NAMED:] for name in names]:
            groups[_MOST_NAMED:] = [("`--json` has each one's cause.", rest)]
        return [
            Statement(
                "unfinished",
                f"{count(len(names), 'config')} failed",
                f" ({_some_of(names)}): {cause}",
            )
            for cause, names in groups
        ]

    def _decision(self) -> Statement:
        search, figures = self.search, self._figures
        found, best, on = search.confirmation, search.best, self._wording.confirmed_on
        expect = f" Expect {search.metric.label} of {figures.score(search.chosen.estimate)}"
        expect += f" ({self._bounds(search.chosen)})." if search.chosen.interval else "."
        if search.compared_nothing:
            why = "every other config failed" if search.proposals[1:] else "no other was tried"
            rest = f" {why}, so the search says nothing about the baseline's settings.{expect}"
            return Statement("unfinished", "Nothing was compared:", rest)
        if best.config == search.baseline.config:
            tried = "that ran" if any(one.cause for one in search.proposals) else "tried"
            return Statement("leave", "Keep the baseline.", f" Nothing {tried} beat it.{expect}")
        difference = f"{figures.signed(found.difference)} {search.metric.unit}".rstrip()
        difference += f" ({figures.interval(found.interval)})" if found.interval else ""
        if search.unproven:
            lead = f"Use {self._changes(best)}: the better bet, but unproven."
            rest = (
                f" It scored {figures.score(best.naive)} in the search, against the baseline's "
                f"{figures.score(search.baseline.naive)}. {on[0].upper()}{on[1:]} neither confirm "
                f"nor refute that: there the difference is {difference}."
            )
            return Statement("undecided", lead, rest + expect)
        if not search.keeps_baseline:
            rest = f" On {on} it is better than the baseline: {difference}."
            return Statement("tune", f"Use {self._changes(best)}.", rest + expect)
        rest = (
            f" The search preferred {self._changes(best)}, but on {on} its "
            f"difference of {difference} {_WHY_KEEP_BASELINE[found.verdict]}."
        )
        if found.verdict == "undecided":
            return Statement("undecided", "Keep the baseline.", rest + expect)
        return Statement("leave", "Keep the baseline.", rest + expect)

    def _cheapest(self) -> list[Statement]:
        search, cheap = self.search, self.search.cheapest
        within = f"within {self._figures.margin} of the winner in the search"
        if search.compared_nothing:
            return []
        if cheap.config == search.best.config:
            return [Statement("context", "", f"No clearly quicker config came {within}.")]
        times = f"{duration(cheap.seconds)} a fit against {duration(search.best.seconds)}"
        rest = f" {self._changes(cheap)} was {within}, at {times}."
        return [Statement("leave", "The cheapest:", rest)]

    def _context(self) -> list[Statement]:
        search = self.search
        stopped = sum(proposal.state == "stopped" for proposal in search.proposals)
        wording = self._wording
        text = f"{count(len(search.proposals), 'config')} on {wording.searched_on}"
        if stopped:
            text += f", {stopped:,} of them stopped early"
        text += f"; {count(search.fits, 'fit')} in all. {wording.held_back}"
        text += f" The 95% intervals cover {wording.covers}."
        texts = [text]
        if search.cost:
            texts.append(f"Cost: {search.cost.text}")
        return [Statement("context", "", text) for text in texts]

    def _bounds(self, finalist: Finalist) -> str:
        interval = finalist.interval
        return " to ".join(map(self._figures.plain, interval)) if interval else NO_VALUE

    def _finalists(self) -> Table:
        search, plain = self.search, self._figures.plain
        named = {"baseline": search.baseline, "winner": search.best}
        if search.cheapest.config != search.best.config:
            named["cheapest"] = search.cheapest
        return Table(
            f"Scores: {self._figures.heading}",
            ["config", "in the search", self._wording.column, "95% interval", "one fit"],
            "lrrrr",
            [
                [
                    name,
                    plain(one.naive),
                    plain(one.estimate),
                    self._bounds(one),
                    duration(one.seconds),
                ]
                for name, one in named.items()
            ],
            [self._wording.note],
        )

    def _space(self) -> Table:
        search = self.search
        if search.verb == "recipe":
            rows = [[f"{one.name}: {one.values}", one.reason] for one in search.space]
            return Table("The stages", ["tried", "outcome"], "ll", rows)
        rows = [
            [f"{one.name}: {one.values} ({one.reason})", percent(search.importance.get(one.name))]
            for one in search.space
        ]
        return Table("The space", ["factor", "importance"], "lr", rows)

    def _leaders(self) -> Table:
        metric, proposals = self.search.metric, self.search.proposals
        complete = [(n, one) for n, one in enumerate(proposals) if one.state == "complete"]
        complete.sort(key=lambda pair: -gain(pair[1].score or 0, metric))
        rows = [
            [proposal_name(one), str(n), self._figures.plain(one.score), duration(one.seconds or 0)]
            for n, one in complete[:_MOST_LISTED]
        ]
        header = ["config", "proposal", "score", "one fit"]
        return Table("The best in the search", header, "lrrr", rows)

    def _settings(self) -> Table:
        """The baseline's, beside the winner's where that is another config."""
        search = self.search
        finalists = {"baseline": search.baseline}
        if search.best.config != search.baseline.config:
            finalists["winner"] = search.best
        columns = [{"model": one.model, **one.settings} for one in finalists.values()]
        rows = [
            [key, *(setting_text(one[key]) if key in one else NO_VALUE for one in columns)]
            for key in dict.fromkeys(key for one in columns for key in one)
        ]
        notes = [f"To run it again: {search.command}"] if search.command else []
        return Table("The settings", ["setting", *finalists], "l" * len(rows[0]), rows, notes)


def _some_of(names: list[str]) -> str:
    """With semicolons, since a config's name may have commas."""
    more = [f"{len(names) - _MOST_NAMED:,} more"] if names[_MOST_NAMED:] else []
    return "; ".join([*names[:_MOST_NAMED], *more])


def proposal_name(proposal: Proposal) -> str:
    return ", ".join(f"{key}={value}" for key, value in proposal.params.items()) or "baseline"
