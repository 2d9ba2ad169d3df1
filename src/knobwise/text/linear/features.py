"""Texts as rows of float32: which n-grams they hold, and their mean word vector."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from knobwise.text.corpus import PADDING, Tokens
from knobwise.text.linear.characters import NGRAMS, Characters
from knobwise.text.vectors.rows import WordVectors

Matrix: TypeAlias = np.ndarray | sparse.csr_matrix


@dataclass(frozen=True, eq=False)
class Bag:
    """A bag of words: a column for each frequent unigram and bigram, 1 if the text holds it."""

    ngrams: np.ndarray
    """(columns, 2) token ids. A unigram's first id is the padding."""

    @classmethod
    def of(cls, tokens: Tokens, vocabulary: Sequence[str], limit: int = NGRAMS) -> "Bag":
        """The most frequent n-grams of these texts; on a tie unigrams first, then by spelling.

        Ids are no way to break a tie, as they are given out over the test texts too.
        """
        keys, counts = np.unique(_occurrences(tokens)[1], return_counts=True)
        first, second = keys >> 32, keys & 0xFFFFFFFF
        spelling = np.argsort(sorted(range(len(vocabulary)), key=vocabulary.__getitem__))
        kept = np.lexsort((spelling[second], spelling[first], -counts))[:limit]
        return cls(np.column_stack([first[kept], second[kept]]))

    def __call__(self, tokens: Tokens) -> sparse.csr_matrix:
        return self.counts(tokens).sign()

    def counts(self, tokens: Tokens) -> sparse.csr_matrix:
        shape = (len(tokens), len(self.ngrams))
        if not len(self.ngrams):
            return sparse.csr_matrix(shape, dtype=np.float32)
        known = _keys(*self.ngrams.T)
        order = np.argsort(known)
        texts, keys = _occurrences(tokens)
        columns = order[np.searchsorted(known[order], keys).clip(max=len(known) - 1)]
        held = known[columns] == keys
        ones = np.ones(held.sum(), dtype=np.float32)
        return sparse.csr_matrix((ones, (texts[held], columns[held])), shape)


@dataclass(frozen=True, eq=False)
class MeanVector:
    """The mean vector of the words that have one, or zeros for a text with no such word."""

    table: np.ndarray
    """(words, width), centred and scaled."""
    found: np.ndarray
    """(words,) bool."""
    centre: np.ndarray
    spread: np.ndarray
    """`table` is the source's vectors less `centre`, divided by this one number."""

    @classmethod
    def of(cls, tokens: Tokens, vectors: WordVectors) -> "MeanVector":
        """Centre these texts' means and give them unit variance in all, whatever the source."""
        plain = cls(*vectors, np.zeros(vectors.table.shape[1], np.float32), np.ones(1, np.float32))
        means = plain(tokens)
        means = means[means.any(axis=1)]
        if not len(means):
            return plain
        deviation = np.sqrt(means.var(axis=0, dtype=np.float64).sum())
        spread = np.array([deviation or 1.0], dtype=np.float32)
        centre = means.mean(axis=0, dtype=np.float64).astype(np.float32)
        return cls((vectors.table - centre) / spread, vectors.found, centre, spread)

    def __call__(self, tokens: Tokens) -> np.ndarray:
        counted = self.found[tokens.ids].astype(np.float32)
        words = sparse.csr_matrix(
            (counted, tokens.ids, tokens.offsets), (len(tokens), len(self.table))
        )
        lengths = np.asarray(words.sum(axis=1))
        return (words @ self.table) / lengths.clip(min=1)


@dataclass(frozen=True, eq=False)
class Features:
    """The n-gram columns, the vector columns, or the first beside the second."""

    bag: Bag | None
    mean: MeanVector | None
    characters: Characters | None = None
    idf: np.ndarray | None = None
    """With TF-IDF, the weight of each column of `bag` and then of `characters`."""

    def with_tfidf(self, tokens: Tokens) -> "Features":
        """Weighted by how few of these texts hold an n-gram, as scikit-learn's `smooth_idf` is."""
        holders = np.concatenate([block.getnnz(axis=0) for block in self._counts(tokens)])
        return replace(self, idf=(1 + np.log((1 + len(tokens)) / (1 + holders))).astype(np.float32))

    def _counts(self, tokens: Tokens) -> list[sparse.csr_matrix]:
        return [part.counts(tokens) for part in (self.bag, self.characters) if part]

    def __call__(self, tokens: Tokens) -> Matrix:
        blocks = self._counts(tokens)
        if self.idf is None:
            blocks = [block.sign() for block in blocks]
        else:
            weights = np.split(self.idf, [blocks[0].shape[1]])
            blocks = [_tfidf(block, idf) for block, idf in zip(blocks, weights, strict=False)]
        if self.mean:
            blocks.append(self.mean(tokens))
        if len(blocks) == 1:
            return blocks[0]
        return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")


def _tfidf(counts: sparse.csr_matrix, idf: np.ndarray) -> sparse.csr_matrix:
    """(1 + log count) × idf, with each row scaled to length 1."""
    values = (1 + np.log(counts.data)) * idf[counts.indices]
    texts = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    values /= np.sqrt(np.bincount(texts, values**2))[texts]
    return sparse.csr_matrix((values, counts.indices, counts.indptr), counts.shape)


def _occurrences(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """The text and the key of every unigram and bigram. No bigram spans two texts."""
    texts = np.repeat(np.arange(len(tokens)), tokens.lengths)
    ids = tokens.ids.astype(np.int64)
    inside = texts[1:] == texts[:-1]
    keys = [_keys(PADDING, ids), _keys(ids[:-1], ids[1:])[inside]]
    return np.concatenate([texts, texts[1:][inside]]), np.concatenate(keys)


def _keys(first: np.ndarray | int, second: np.ndarray) -> np.ndarray:
    return first << 32 | second
