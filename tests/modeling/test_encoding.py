"""Offsets, windows and spans, on seeded random text."""

import re
import unicodedata
from random import Random

import pytest
from helpers import EDGE_CASE_TEXTS, NEUTRAL_WORDS, make_encoder
from transformers import AutoTokenizer

from swaylens.remote.configuration_tagger import TaggerConfig
from swaylens.remote.documents import MAX_CHARACTERS, Annotation, Document
from swaylens.remote.encoding import WindowProcessor
from swaylens.remote.errors import SwaylensError
from swaylens.remote.normalization import normalize_text
from swaylens.remote.spans import find_spans
from swaylens.train.corpora.corpus import join_lines


def make_random_text(rng, lines=6):
    words = [*NEUTRAL_WORDS, *EDGE_CASE_TEXTS, "don't", "well-known", "naïve"]
    return "".join(
        " " * rng.randint(0, 2)
        + " ".join(rng.choices(words, k=rng.choice([0, 1, 4, 40])))
        + rng.choice(["\n", "\r\n", "\r", " \n\n"])
        for _ in range(lines)
    )


@pytest.fixture(scope="module", params=["bert", "roberta", "xlm-roberta"])
def processor(request, tmp_path_factory):
    directory = make_encoder(request.param, tmp_path_factory.mktemp("tokenizer"))
    return WindowProcessor(
        AutoTokenizer.from_pretrained(directory).backend_tokenizer, TaggerConfig(window=24, special_token_ids=[0, 2, 1])
    )


def test_paragraphs_are_trimmed_lines_numbered_with_the_empty_ones():
    assert Document(" One \r\n\r\n \nTwo\u2028still\rThree").paragraphs == [
        (1, 4, "One", 1),
        (11, 20, "Two\u2028still", 4),
        (21, 26, "Three", 5),
    ]


def test_a_document_past_the_limit_is_refused():
    with pytest.raises(SwaylensError, match="limit is 1,000,000"):
        Document("x" * (MAX_CHARACTERS + 1))


def test_normalize_text_returns_offset_mapping():
    text, starts, ends = normalize_text("e\u0301 \u00a0a\u200bb")
    assert (text, list(zip(starts, ends, strict=True))) == ("é ab", [(0, 2), (2, 4), (4, 5), (6, 7)])


def test_each_token_is_in_one_chunk_and_windows_fit_the_limit(processor):
    for seed in range(30):
        rng = Random(seed)
        articles = [[line.text for line in Document(make_random_text(rng)).paragraphs] for _ in range(2)]
        tokens, windows = processor.encode(articles, sample_length=lambda rng=rng: rng.randint(1, 24))
        token_ids = [[] for _ in tokens]
        for window in windows:
            assert len(window.input_ids) <= 24
            assert len({chunk.segment_index < len(articles[0]) for chunk in window.chunks}) == 1
            for chunk in window.chunks:
                assert chunk.token_start == len(token_ids[chunk.segment_index])
                token_ids[chunk.segment_index] += window.input_ids[chunk.token_slice]
        assert token_ids == [paragraph.ids for paragraph in tokens]


def test_windows_over_a_long_paragraph_overlap(processor):
    [tokens], windows = processor.encode([[" ".join(NEUTRAL_WORDS * 4)]])
    assert all(len(window.input_ids) == 24 for window in windows)
    assert 22 * len(windows) > 1.2 * len(tokens.ids)


def test_special_tokens_in_an_article_are_text(processor):
    [tokens] = processor.tokenize(["a </s> b <pad> c <s>"])
    assert not set(tokens.ids) & {0, 1, 2}


def test_unicode_form_and_invisible_characters_do_not_change_tokens(processor):
    text = "The naïve café crooks"
    saved = unicodedata.normalize("NFD", text).replace(" c", "\u00a0 c").replace("oo", "o\u00ado")
    plain, other = processor.tokenize([text, saved])
    assert plain.ids == other.ids
    assert other.offsets[-1][1] == len(saved)


def test_spans_are_disjoint_and_lie_on_word_boundaries(processor):
    for seed in range(60):
        rng = Random(seed)
        for paragraph in Document(make_random_text(rng, 2)).paragraphs:
            text = paragraph.text
            [tokens] = processor.tokenize([text])
            spans = find_spans(text, tokens.offsets, [rng.random() ** 4 for _ in tokens.ids], 0.5)
            assert spans
            edges = [edge for start, end, _ in spans for edge in (start, end)]
            assert edges == sorted(set(edges))
            assert all(text[start:end] == text[start:end].strip() for start, end, _ in spans)
            for word in re.finditer(r"[a-zï\u0301\u00ad'-]+", text):
                assert not any(word.start() < edge < word.end() for edge in edges)


def test_find_spans_closes_gaps_and_falls_back_to_the_top_token():
    text = "a b c d e f g h"
    offsets = [(index, index + 1) for index in range(0, len(text), 2)]
    assert find_spans(text, offsets, [0.9, 0, 0, 0.6, 0, 0, 0, 0.7], 0.5) == [(0, 7, 0.9), (14, 15, 0.7)]
    assert find_spans(text, offsets, [0, 0, 0.2, 0.1, 0, 0, 0, 0], 0.5) == [(4, 5, 0.2)]


def test_joining_lines_moves_spans_with_their_text():
    for seed in range(30):
        rng = Random(seed)
        text = make_random_text(rng)
        words = list(re.finditer(r"\S+", text))
        spans = [Annotation("Doubt", *word.span()) for word in rng.sample(words, min(5, len(words)))]
        joined = join_lines(Document(text, annotations=tuple(spans)), [3, 3])
        assert joined.text.split() == text.split()
        assert len(joined.paragraphs) == -(-len(Document(text).paragraphs) // 3)
        assert sorted(joined.text[s:e] for _, s, e in joined.annotations) == sorted(text[s:e] for _, s, e in spans)
