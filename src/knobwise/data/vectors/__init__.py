"""Word vectors: the sources that a study can name, and the rows that a trial gets."""

from knobwise.data.vectors.catalogue import NAMED, describe_vectors, vector_source
from knobwise.data.vectors.language import default_vectors
from knobwise.data.vectors.rows import Rows, assemble
from knobwise.data.vectors.source import VectorSource, coverage
from knobwise.data.vectors.table import WordVectors

__all__ = [
    "NAMED",
    "Rows",
    "VectorSource",
    "WordVectors",
    "assemble",
    "coverage",
    "default_vectors",
    "describe_vectors",
    "vector_source",
]
