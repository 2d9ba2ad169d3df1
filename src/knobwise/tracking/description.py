"""An experiment's description: the answer, links to all the rest, and who depends on it.

From MLflow's home page an experiment opens on the pages for generative models, whatever its tags
say. The description is all of ours that both of those pages show, and at first only one line of it.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from knobwise.tracking import names, views
from knobwise.tracking.markdown import escape, link, paragraphs
from knobwise.tracking.store import Store
from knobwise.wording import listed

if TYPE_CHECKING:
    from mlflow.entities import Run

_END = "<!-- knobwise rewrites what is above this line. Your own notes go below it. -->"


def describe(store: Store, experiment: str, own_tags: Mapping[str, str] | None = None) -> None:
    """Write it from those of the current study's and search's runs, and set `own_tags`."""
    known = store.client.get_experiment(experiment).tags
    tags = dict(own_tags or {})
    tags[names.NOTE] = paragraphs(
        _text(store, experiment, {**known, **tags}), _END, own_notes(known)
    )
    for key, value in tags.items():
        if known.get(key, "") != value:
            store.client.set_experiment_tag(experiment, key, value)


def own_notes(tags: Mapping[str, str]) -> str:
    """What users wrote into an experiment's description."""
    return tags.get(names.NOTE, "").rpartition(_END)[2].strip()


def note_uses(store: Store, experiment: str, others: Collection[str], *, add: bool = False) -> None:
    """Say in other experiments' descriptions that this one needs them. `add` keeps earlier ones."""
    from mlflow.exceptions import MlflowException

    before = set(store.client.get_experiment(experiment).tags.get(names.USES, "").split())
    now = {*others, *(before if add else ())} - {experiment}
    if changed := before ^ now:
        store.client.set_experiment_tag(experiment, names.USES, f" {' '.join(sorted(now))} ")
    for other in changed:
        with suppress(MlflowException):  # it is deleted, or another user's
            describe(store, other)


def _text(store: Store, experiment: str, tags: Mapping[str, str]) -> str:
    study, search = store.study_run(experiment), store.newest_run(experiment, "search")
    users = store.queries.experiments(using=experiment)
    links, parts = {}, [_dependants(users)]
    if study:
        links["Table"] = views.study_link(experiment)
        links["Report"] = views.run_link(experiment, study.info.run_id, names.REPORT_FILE)
        if names.HEADLINE in study.data.tags and names.REPORTED not in study.data.tags:
            del links["Report"]
        parts.append(study.data.tags.get(names.NOTE, ""))
    if search:
        if views.view_tag(views.SEARCH) in tags:
            links["Search"] = views.study_link(experiment, views.SEARCH)
        links["Search report"] = views.run_link(experiment, search.info.run_id, names.REPORT_FILE)
        parts += _search(search, study)
    if views.view_tag(views.EARLIER) in tags:
        earlier = link("Earlier versions", views.study_link(experiment, views.EARLIER))
        parts.append(f"{earlier} are kept apart, with their reports and trials.")
    run = study or search
    headline = run.data.tags.get(names.HEADLINE, "") if run else "No result yet."
    # The home page shows this line unrendered, so its links are defined further down.
    first = [escape(headline), *(f"[{text}]" for text in links)]
    if users:
        first.append("Other studies need its trials.")
    targets = "\n".join(f"[{text}]: {address}" for text, address in links.items())
    return paragraphs(" · ".join(filter(None, first)), *parts, targets)


def _search(search: "Run", study: "Run | None") -> list[str]:
    tags, verb = search.data.tags, escape(search.info.run_name)
    if names.NOTE not in tags:  # release 0.1.0 stored it
        return []
    baselines = set(study.data.tags.get(names.BASELINES, "").split()) if study else set()
    if baselines and baselines.isdisjoint(tags.get(names.BASELINES, "").split()):
        return [f"The last **{verb}** had other data or another baseline than the study has now."]
    return [f"The answer of **{verb}**:", tags[names.NOTE]]


def _dependants(users: Mapping[str, str]) -> str:
    if not users:
        return ""
    studies = listed([link(name, views.study_link(key)) for key, name in users.items()])
    return (
        f"**Do not delete this experiment here:** {studies} would lose trials that it holds. "
        "`knobwise delete` keeps those."
    )
