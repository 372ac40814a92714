"""Readers of labelled corpora. Each returns a `Corpus` of documents."""

from .corpus import Corpus
from .discovery import read_corpora, read_labelled

__all__ = ["Corpus", "read_corpora", "read_labelled"]
