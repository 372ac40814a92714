"""Clause spans, and findings that cover the same words."""

import re

import numpy as np
import pytest

from swaylens.remote.configuration_tagger import TaggerConfig
from swaylens.remote.decoding import SegmentScores, decode_paragraphs
from swaylens.remote.documents import Document
from swaylens.remote.quotations import Quotations

TEXT = 'He said, "either we pay 1,000 pounds or we leave", and sat down.'
LABELS = ["Clause", "Other_Clause", "Word"]


def decode_words(words, scores, threshold=0.2):
    """The findings' spans, if each label's only high-scoring token is its word in `words`."""
    config = TaggerConfig(id2label=dict(enumerate(LABELS)), clause_labels=LABELS[:2], merges_duplicates=True)
    tokens = list(re.finditer(r"\w+|\S", TEXT))
    token_scores = np.array([[0.9 * (token[0] == word) for word in words] for token in tokens])
    [paragraph] = decode_paragraphs(
        Document(TEXT),
        [SegmentScores(scores, [token_scores], [token.span() for token in tokens])],
        config,
        thresholds=dict.fromkeys(LABELS, threshold),
        default_thresholds=dict.fromkeys(LABELS, 0.2),
        quotations=Quotations(),
    )
    return {f["label"]: [TEXT[span["start"] : span["end"]] for span in f["spans"]] for f in paragraph["techniques"]}


def test_a_clause_label_gets_its_clause_and_another_label_its_words():
    assert decode_words(["we", "sat", "leave"], [0.4, 0.4, 0.4]) == {
        "Clause": ["either we pay 1,000 pounds or we leave"],
        "Other_Clause": ["and sat down"],
        "Word": ["leave"],
    }


@pytest.mark.parametrize(
    ("scores", "threshold", "expected"),
    [
        ([0.45, 0.3, 0.1], 0.2, ["Clause"]),
        ([0.9, 0.6, 0.1], 0.2, ["Clause", "Other_Clause"]),
        ([0.15, 0.12, 0.1], 0.11, ["Clause", "Other_Clause"]),
        ([0.45, 0.3, 0.1], 0, LABELS),
    ],
)
def test_a_weak_finding_on_the_words_of_a_stronger_one_is_dropped(scores, threshold, expected):
    assert list(decode_words(["we", "pay", "leave"], scores, threshold)) == expected
