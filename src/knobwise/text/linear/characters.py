"""Character n-grams, within words. They give a misspelt or inflected word its usual features."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from knobwise.text.corpus import Tokens

NGRAMS = 30_000


@dataclass(frozen=True, eq=False)
class Characters:
    ngrams: list[str]
    table: sparse.csr_matrix
    """(words, n-grams): how often each word of one vocabulary holds each n-gram."""

    @classmethod
    def of(
        cls, tokens: Tokens, vocabulary: Sequence[str], lengths: Sequence[int], limit: int = NGRAMS
    ) -> "Characters":
        """The most frequent n-grams of these texts; on a tie, by spelling."""
        counts: Counter[str] = Counter()
        words, uses = np.unique(tokens.ids, return_counts=True)
        for word, count in zip(words.tolist(), uses.tolist(), strict=True):
            for ngram in _ngrams(vocabulary[word], lengths):
                counts[ngram] += count
        kept = sorted(counts, key=lambda ngram: (-counts[ngram], ngram))[:limit]
        return cls.for_words(kept, vocabulary, lengths)

    @classmethod
    def for_words(
        cls, ngrams: list[str], vocabulary: Sequence[str], lengths: Sequence[int]
    ) -> "Characters":
        column = {ngram: number for number, ngram in enumerate(ngrams)}
        columns, ends = [], [0]
        for word in vocabulary:
            columns += [column[ngram] for ngram in _ngrams(word, lengths) if ngram in column]
            ends.append(len(columns))
        ones, shape = np.ones(len(columns), np.float32), (len(vocabulary), len(ngrams))
        return cls(ngrams, sparse.csr_matrix((ones, np.array(columns, np.int64), ends), shape))

    def counts(self, tokens: Tokens) -> sparse.csr_matrix:
        ones, shape = np.ones(len(tokens.ids), np.float32), (len(tokens), self.table.shape[0])
        rows = sparse.csr_matrix((ones, tokens.ids, tokens.offsets), shape) @ self.table
        return rows.sorted_indices()


def _ngrams(word: str, lengths: Sequence[int]) -> Iterator[str]:
    """A space on each side marks where the word starts and ends."""
    padded = f" {word} "
    return (padded[at : at + n] for n in lengths for at in range(len(padded) - n + 1))
