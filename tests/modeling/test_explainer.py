"""SHAP explanations: they add up, cover the text and point at the right words."""

import sys

import numpy as np
import pytest
import shap
from helpers import ARTICLE, EDGE_CASE_TEXTS, NEUTRAL_WORDS, SYSTEMS, run_command

import swaylens
from swaylens import Explainer, SwaylensError
from swaylens.explain import value_function
from swaylens.explain.masker import TextPartMasker
from swaylens.segmentation import find_sentences, find_words


@pytest.fixture(scope="module")
def explainer(tagger):
    return Explainer(swaylens.load(tagger))


def assert_explanations_add_up(record, text):
    for paragraph in record["paragraphs"]:
        for explanation in paragraph["explanations"]:
            words, prose = explanation["words"], paragraph["text"] if any(map(str.isalpha, paragraph["text"])) else ""
            total = explanation["base"] + explanation["context"] + sum(word["value"] for word in words)
            assert total == pytest.approx(explanation["score"], abs=1e-5)
            assert "".join(text[word["start"] : word["end"]] for word in words) == "".join(prose.split())


@pytest.mark.parametrize("system", SYSTEMS)
def test_values_add_up_to_the_predicted_score_for_every_model_class(system, checkpoints, cli):
    arguments = ["--text", ARTICLE, "--model", checkpoints(system)]
    [predicted], [explained] = cli("predict", *arguments).records, cli("explain", *arguments).records
    assert_explanations_add_up(explained, ARTICLE)
    genre = predicted.get("genre")
    for before, after in zip(predicted["paragraphs"], explained["paragraphs"], strict=True):
        expected = (
            [(genre["label"], genre["scores"][genre["label"]])]
            if genre
            else [(t["label"], t["score"]) for t in before["techniques"]]
        )
        assert [(explanation["label"], explanation["score"]) for explanation in after["explanations"]] == expected
    assert any(paragraph["explanations"] for paragraph in explained["paragraphs"])


@pytest.mark.parametrize(
    "text",
    [*EDGE_CASE_TEXTS, "The crooks met. " * 5 + "So", " ".join(NEUTRAL_WORDS * 47)],
    ids=range(len(EDGE_CASE_TEXTS) + 2),
)
def test_words_cover_the_prose_and_a_single_sentence_has_zero_context(explainer, text):
    [record] = explainer.stream([text], technique="Name_Calling-Labeling")
    assert_explanations_add_up(record, text)
    assert record["paragraphs"][0]["text"] == text
    if len(record["sentences"]) == 1:
        assert record["paragraphs"][0]["explanations"][0]["context"] == pytest.approx(0, abs=1e-3)


def test_python_callers_get_a_shap_explanation(explainer):
    text = "The town met.  The crooks voted for a disgraceful bridge."
    explanation = explainer(text)
    assert isinstance(explanation, shap.Explanation)
    assert "".join(explanation.data) == text
    for label, word in (("Name_Calling-Labeling", "crooks "), ("Loaded_Language", "disgraceful ")):
        assert explanation.data[explanation[:, label].values.argmax()] == word
    [(_, sentence_scores)] = explainer.detector.score_documents([text])
    scores = np.max([sentence.labels for sentence in sentence_scores], axis=0)
    np.testing.assert_allclose(explanation.base_values + explanation.values.sum(0), scores, atol=1e-6)
    with pytest.raises(SwaylensError, match="3 paragraph"):
        explainer(ARTICLE, paragraph=3)


def test_a_list_gives_an_explanation_of_each_whole_text(explainer):
    article, sentence = explainer([ARTICLE, "The clowns met."])
    assert "".join(article.data) == ARTICLE
    assert article.data[article[:, "Name_Calling-Labeling"].values.argmax()] == "crooks "
    assert sentence.feature_names == ["The", "clowns", "met", "."]


def test_cost_grows_linearly_with_length(explainer, monkeypatch):
    score, text_lengths = explainer.detector.score_segments, []
    monkeypatch.setattr(
        explainer.detector,
        "score_segments",
        lambda texts, **options: text_lengths.extend(len(t[0]) for t in texts) or score(texts, **options),
    )
    costs = []
    for words in (200, 800):
        text_lengths.clear()
        explainer(" ".join(np.random.default_rng(0).choice(NEUTRAL_WORDS, words)))
        costs.append(sum(text_lengths))
    assert costs[1] < 5 * costs[0]


def test_pruning_skips_evaluations_and_keeps_the_sum_and_the_top_word(explainer, monkeypatch):
    text = " ".join([*NEUTRAL_WORDS[:8], "crooks", *NEUTRAL_WORDS[8:]]) + "."
    score, scored_texts = explainer.detector.score_segments, []
    monkeypatch.setattr(
        explainer.detector,
        "score_segments",
        lambda texts, **options: scored_texts.extend(texts) or score(texts, **options),
    )
    pruned = explainer(text)[:, "Name_Calling-Labeling"].values
    pruned_count = len(scored_texts)
    scored_texts.clear()
    monkeypatch.setattr(value_function, "_MIN_REMOVAL_EFFECT", 0)
    unpruned = explainer(text)[:, "Name_Calling-Labeling"].values
    assert pruned_count < len(scored_texts)
    assert pruned.sum() == pytest.approx(unpruned.sum(), abs=1e-4)
    assert pruned.argmax() == unpruned.argmax() == 8


def test_spacy_runs_in_a_child_process_and_keeps_torch_in_the_callers():
    code = f"""
import sys
from swaylens import spacy_tokenizer
from swaylens.segmentation import find_words

def print_words():
    print([find_words(text, "en") for text in {EDGE_CASE_TEXTS!a}])

spacy_tokenizer.start_tokenizer_process()
print_words()
assert not {{"spacy", "torch"}} & sys.modules.keys()
[process] = spacy_tokenizer._processes.values()
process._process.kill()
print_words()
assert sys.modules["thinc.compat"].has_torch
"""
    expected = str([find_words(text, "en") for text in EDGE_CASE_TEXTS])
    assert run_command([sys.executable, "-c", code]).splitlines() == [expected, expected]


def test_masking_removes_whole_words_and_nothing_else():
    text = "A  “well-known” fool, 😀 ok"
    masker = TextPartMasker(text, find_words(text, "en"))
    assert masker.apply_mask([True] * 10) == text
    assert masker.apply_mask([1, 0, 1, 0, 1, 0, 0, 1, 0, 1]) == "A well known, ok"


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Mr. Smith left.", "Why?"]),
        ("fr", ["Il n'est pas là.", "Pourquoi ?"]),
        ("de", ["Das gilt z.B. heute.", "Warum?"]),
        ("it", ["L'uomo è qui.", "Perché?"]),
        ("pl", ["Są tu np. koty.", "Dlaczego?"]),
        ("ru", ["Он ушёл.", "Почему?"]),
        ("es", ["Se fue.", "Nadie sabe por qué."]),
        ("el", ["Γιατί έφυγε;", "Δεν ξέρω."]),
        ("ka", ["ის წავიდა.", "რატომ?"]),
    ],
)
def test_sentences_in_the_nine_languages(language, sentences):
    text = " ".join(sentences)
    sentence_words = find_sentences(text, language)
    assert [text[words[0][0] : words[-1][1]] for words in sentence_words] == sentences
    assert sentence_words[0][-1] == (len(sentences[0]) - 1, len(sentences[0]))


def test_emoji_sequences_stay_whole_and_ideographs_are_words():
    text = "👨‍👩‍👧 🇵🇱 日本"
    assert [text[start:end] for start, end in find_words(text, "en")] == ["👨‍👩‍👧", "🇵🇱", "日", "本"]


def test_a_label_that_the_model_lacks_is_refused(tagger, cli):
    assert cli("explain", "--text", "x", "--model", tagger, "--technique", "Doubt").fails_with(
        "no training data for Doubt"
    )
    assert cli("explain", "--text", "x", "--model", tagger, "--technique", "Nope").fails_with("unknown label 'Nope'")


def test_a_wrapped_sentence_is_explained_whole(explainer):
    text = "The town met. The crooks voted for\na disgraceful bridge."
    [wrapped, one_line] = explainer.stream([text, text.replace("\n", " ")], technique="Loaded_Language")
    assert_explanations_add_up(wrapped, text)
    assert wrapped["paragraphs"][1]["explanations"][0]["words"][1]["value"] == pytest.approx(
        one_line["paragraphs"][0]["explanations"][0]["words"][-3]["value"], abs=0.05
    )
