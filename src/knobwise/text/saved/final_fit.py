"""The pretrained vectors that travel with an exported model."""

import numpy as np

from knobwise.search_spaces.config import Config
from knobwise.text.model import vectors_in
from knobwise.text.tokens import corpus_of, tokenise
from knobwise.text.vectors.portable import Allowance, Portable

MOST_VECTOR_BYTES = 200_000_000
"""Of one file's rows. At 300 wide, that is 166,666 words."""


def portable_vectors(config: Config) -> list[Portable]:
    tokeniser = config.data.dataset.options["tokeniser"]
    lower_case = tokenise(["A"], tokeniser, None).vocabulary[-1] == "a"
    allowance = Allowance(MOST_VECTOR_BYTES, lower_case)
    return [vectors.source.portable(allowance) for vectors in vectors_in(config.resources)]


def vector_caveats(config: Config, sources: list[Portable]) -> list[str]:
    if all(source.complete for source in sources):
        return []
    return [
        "Only the first part of the pretrained vectors travels with the export. The score is not "
        "claimed for texts with a new word beyond it: about "
        f"{100 * _share_left_short(config, sources):.2g}% of texts like these."
    ]


def _share_left_short(config: Config, sources: list[Portable]) -> float:
    """Leaving one text out at a time: how many have a new word whose vector stays behind.

    It counts at least one text.
    """
    dataset = config.data.dataset
    corpus = corpus_of(dataset)
    behind = np.zeros(len(corpus.vocabulary), dtype=bool)
    for vectors, source in zip(vectors_in(config.resources), sources, strict=True):
        if not source.complete:
            found = vectors.rows(corpus.vocabulary).found
            assert found is not None
            behind |= found & ~source.vectors(corpus.vocabulary)[0]
    texts = np.repeat(dataset.dependent_rows, corpus.tokens.lengths)[behind[corpus.tokens.ids]]
    words = corpus.tokens.ids[behind[corpus.tokens.ids]]
    pairs = np.unique(np.column_stack([words, texts]), axis=0)
    alone = np.bincount(pairs[:, 0])[pairs[:, 0]] == 1
    return max(int(np.isin(dataset.dependent_rows, pairs[alone, 1]).sum()), 1) / len(dataset)
