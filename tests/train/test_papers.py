"""The parts of the two papers, against figures worked out by hand."""

import json
import tomllib
from math import log
from random import Random

import pytest
import torch
from helpers import (
    ARTICLE,
    GENRE_CUES,
    TINY_HYPERPARAMETERS,
    format_flags,
    make_genre_rows,
    make_technique_rows,
    write_rows,
)

import swaylens
from swaylens.remote.configuration_cascade import CascadeConfig
from swaylens.remote.configuration_genre import GenreConfig
from swaylens.remote.documents import Annotation, Document
from swaylens.remote.heads import IGNORE_INDEX, compute_masked_bce, compute_masked_cross_entropy
from swaylens.remote.modeling_span_guided import find_first_span_token
from swaylens.train.corpora import read_labelled
from swaylens.train.recipe import load_recipe
from swaylens.train.search import search
from swaylens.train.systems.genre import sample_crops
from swaylens.train.systems.paragraphs import compute_class_weights, expand_spans_to_words, filter_labelled_paragraphs
from swaylens.train.systems.shap_words import find_top_shap_words
from swaylens.train.training import train


def test_the_first_span_token_is_never_padding_and_falls_back_on_the_first_token():
    inside = torch.tensor([[0, 0, 1, 1], [0, 0, 0, 1], [0, 0, 0, 0], [1, 0, 1, 0]])
    is_text = torch.tensor([[0, 1, 1, 1], [0, 1, 0, 0], [0, 1, 1, 1], [0, 1, 1, 0]]).bool()
    assert find_first_span_token(torch.stack([1 - inside, inside], -1).float(), is_text).tolist() == [2, 0, 0, 2]


def test_the_span_guided_loss(checkpoints):
    model = swaylens.load(checkpoints("span-guided")).model
    for head in (model.head, model.span_head):
        torch.nn.init.zeros_(head.weight)
        torch.nn.init.zeros_(head.bias)
    model.config.positive_weights = {model.config.labels[0]: 4.0}
    inputs = {"input_ids": torch.tensor([[0, 9, 9, 2]]), "labels": torch.tensor([[1.0, 0, 1]])}
    targets = torch.tensor([[[IGNORE_INDEX] * 3, [1, 0, 0], [0, 0, 0], [IGNORE_INDEX] * 3]])
    # Every probability is a half: each term costs log 2, times its weight.
    assert model(**inputs, token_targets=targets).loss.item() == pytest.approx(0.5 * log(2) + (4 + 1 + 1) / 3 * log(2))
    assert model(**inputs).loss.item() == pytest.approx(2 * log(2))


def test_the_taggers_loss_and_pooling(tagger):
    model = swaylens.load(tagger).model
    inputs = {"input_ids": torch.tensor([[0, 9, 8, 2, 7, 2]]), "paragraph_ids": torch.tensor([[-1, 0, 0, -1, 1, -1]])}
    output, states = model(**inputs), model.backbone(inputs["input_ids"]).last_hidden_state[0]
    expected = output.token_logits[0, 1:3].amax(0) + model.paragraph_head(states[1:3].mean(0))
    torch.testing.assert_close(output.logits[0], model.config.logit_scale * expected + model.config.logit_offset)
    for parameter in (*model.token_head.parameters(), *model.paragraph_head.parameters()):
        torch.nn.init.zeros_(parameter)
    targets = torch.full((1, 6, 3), float(IGNORE_INDEX))
    targets[0, 1], targets[0, 2] = torch.tensor([1, 0, 0]), 0
    loss = model(**inputs, labels=torch.zeros(2, 3), token_targets=targets).loss
    assert loss.item() == pytest.approx(3 * log(2) + 3 * (6 + 3) / 2 * log(2))


def test_ignored_targets_add_no_loss():
    assert compute_masked_bce(
        torch.zeros(2, 2), torch.tensor([[1, IGNORE_INDEX], [IGNORE_INDEX, IGNORE_INDEX]])
    ) == pytest.approx(log(2))
    assert compute_masked_cross_entropy(
        torch.tensor([[0.0, 0, 9]]), torch.tensor([[1, 0, IGNORE_INDEX]])
    ) == pytest.approx(log(2))


def test_class_weights_do_not_divide_by_zero():
    document = Document(
        "a\nb\nc\nd", annotations=(Annotation("Doubt", 0, 1),), known_labels=frozenset({"Doubt", "Slogans"})
    )
    assert compute_class_weights([document], ["Doubt", "Slogans"]) == {"Doubt": 3, "Slogans": 1}


def test_tags_follow_spacy_words_and_the_filter_keeps_spans():
    document = Document("Plain.\nSo disgraceful, really.", language="en", annotations=(Annotation("Doubt", 13, 18),))
    filtered = filter_labelled_paragraphs(expand_spans_to_words(document))
    assert (filtered.text, filtered.annotations) == ("So disgraceful, really.", (("Doubt", 3, 14),))


def test_keywords_match_at_ninety_percent():
    config = CascadeConfig(vocabularies={"Doubt": ["traitor", "lie"], "Slogans": ["wall"]})
    # traitors: 14/15. lies: 6/7. walls: 8/9.
    prepared = config.preprocess_text("“Traitors” tell lies, build walls; the wall, the WALL!")
    assert prepared == "Traitors tell lies build walls the wall the WALL"
    assert config.get_keyword_prefix(prepared) == "traitors wall"


def test_the_cascade_reads_keywords_and_its_gate_does_not(checkpoints):
    detector = swaylens.load(checkpoints("cascade"))
    assert detector.config.threshold == 0.15
    assert {"crooks", "clowns"} & set(detector.config.vocabularies["Name_Calling-Labeling"])
    detector.config.vocabularies = {"Doubt": ["crooks"]}
    _, windows = detector.processor.encode([["The crooks, met.", "Town."]])
    inputs = torch.tensor(detector.processor.collate(windows, 16)["input_ids"])
    texts = [
        detector.tokenizer.decode(ids).replace("<pad>", "")
        for ids in (*inputs, *detector.model._remove_keywords(inputs)[0])
    ]
    assert texts == ["<s>crooks</s>The crooks met</s>", "<s></s>Town</s>", "<s>The crooks met</s>", "<s>Town</s>"]
    assert swaylens.load(checkpoints("cascade") / "without-keywords").config.get_keyword_prefix("crooks") is None


def test_gate_probability_scales_softmax_scores(checkpoints):
    detector = swaylens.load(checkpoints("cascade"))
    for bias, total in ((-99, 0), (99, 1)):
        torch.nn.init.constant_(detector.model.gate_head.bias, bias)
        assert sum(detector.score_segments([["The crooks met."]])[0].labels) == pytest.approx(total, abs=1e-4)


def test_dev_data_does_not_affect_cascade_weights(encoder, corpus, tmp_path):
    models = []
    for seed in (8, 9):
        dev = write_rows(tmp_path / f"{seed}.jsonl", make_technique_rows(5, seed))
        recipe = load_recipe(
            "cascade", **TINY_HYPERPARAMETERS | {"epochs": 2}, encoder=encoder, train=[str(corpus)], dev=[str(dev)]
        )
        models.append(train(recipe, tmp_path / str(seed)).model)
    torch.testing.assert_close(models[0].state_dict(), models[1].state_dict(), rtol=0, atol=0)
    assert models[0].config.vocabularies == models[1].config.vocabularies


def test_top_shap_word_is_the_genre_cue(checkpoints):
    detector = swaylens.load(checkpoints("genre-shap") / "without-blacklist")
    documents = [(Document(row["text"]), row["genre"]) for row in make_genre_rows(9, 5)]
    top_words = {
        genre: find_top_shap_words(detector, [pair for pair in documents if pair[1] == genre], 1)
        for genre in GENRE_CUES
    }
    # A classifier may recognize one of the three genres by the absence of the other two cues.
    assert sum(top_words[genre] == [cue] for genre, cue in GENRE_CUES.items()) >= 2


def test_blacklist_is_built_from_misclassifications_and_saved(encoder, tmp_path):
    rows = make_genre_rows(120, 0)
    for row in rows[::2]:
        row["genre"] = "reporting"  # So that some predictions must be wrong.
    data = write_rows(tmp_path / "rows.jsonl", rows)
    train(
        load_recipe(
            "genre-shap", **TINY_HYPERPARAMETERS | {"epochs": 2}, encoder=encoder, train=[str(data)], ablation=True
        ),
        tmp_path / "run",
    )
    config = swaylens.load(tmp_path / "run").config
    assert 1 <= len(config.blacklist) <= 3
    assert config.preprocess_text(f"One {config.blacklist[0].upper()}, again") == "One again"
    assert swaylens.load(tmp_path / "run" / "without-blacklist").config.blacklist == []


def test_genre_preprocessing_normalizes_typography():
    styles = ["Il dit : « 12,5 fois » — c’est tout…", 'Il dit: "7 fois" -- c\'est tout...']
    assert len({GenreConfig().preprocess_text(text) for text in styles}) == 1


def test_crops_balance_genres_within_a_language_and_mask_its_missing_ones():
    strata = [("en", "opinion")] * 4 + [("en", "satire"), ("fr", "satire"), ("fr", "reporting")]
    documents = [Document(f"{language} " * 500, language=language, genre=genre) for language, genre in strata]
    crops = sample_crops(documents, ["opinion", "reporting", "satire"], 100, Random(0))
    assert sorted(crop.annotations[0].label for crop in crops if "en" in crop.text) == ["opinion"] * 4 + ["satire"] * 4
    assert {crop.known_labels for crop in crops if "fr" in crop.text} == {frozenset({"reporting", "satire"})}
    assert all(40 < len(crop.text) <= 100 for crop in crops)
    assert len(sample_crops(documents, ["opinion", "reporting", "satire"], 100, Random(0), max_count=2)) == 6


def test_pretraining_lowers_the_loss_and_gives_an_encoder(encoder, corpus, tmp_path, cli):
    result = cli(
        "pretrain",
        corpus,
        "--encoder",
        encoder,
        "--window",
        48,
        "--learning-rate",
        3e-3,
        "--precision",
        "fp32",
        "-o",
        tmp_path / "mlm",
    )
    scores = [float(line.split()[-1]) for line in result.err.splitlines() if "dev score" in line]
    assert len(scores) == 3
    assert scores[-1] > scores[0]
    detector = train(
        load_recipe(
            "plain", **TINY_HYPERPARAMETERS | {"epochs": 1}, encoder=str(tmp_path / "mlm"), train=[str(corpus)]
        ),
        tmp_path / "run",
    )
    assert len(detector(ARTICLE)["paragraphs"]) == 3


def test_a_search_resumes_and_keeps_the_best_trial(encoder, corpus, tmp_path, monkeypatch, cli):
    (tmp_path / "space.toml").write_text(
        "[search]\nlearning_rate = {low = 1e-4, high = 1e-2, log = true}\ndropout = [0.0, 0.1]\n"
    )
    hyperparameters = TINY_HYPERPARAMETERS | {"epochs": 1, "encoder": encoder}
    arguments = [
        "search",
        "--recipe",
        tmp_path / "space.toml",
        "--train",
        corpus,
        *format_flags(hyperparameters),
        "--trials",
        3,
    ]
    [uninterrupted] = cli(*arguments, "-o", tmp_path / "whole").records

    def interrupt_second_trial(recipe, directory, **options):
        if directory.name == "trial-1":
            raise KeyboardInterrupt
        return train(recipe, directory, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("swaylens.train.search.train", interrupt_second_trial)
        search(
            load_recipe(str(tmp_path / "space.toml"), **hyperparameters, train=[str(corpus)]),
            tmp_path / "broken",
            trial_count=3,
        )
    assert cli(*arguments, "-o", tmp_path / "broken").fails_with("--resume")
    [resumed] = cli(*arguments, "-o", tmp_path / "broken", "--resume").records
    assert (resumed["settings"], resumed["dev_score"]) == (uninterrupted["settings"], uninterrupted["dev_score"])
    assert [str(path) for path in (tmp_path / "broken").glob("trial-*")] == [resumed["checkpoint"]]
    assert (
        tomllib.loads((tmp_path / "broken/best.toml").read_text())["learning_rate"]
        == uninterrupted["settings"]["learning_rate"]
    )
    assert load_recipe(str(tmp_path / "broken/best.toml")).epochs == 1


def test_translation_keeps_paragraph_labels_and_drops_spans(tmp_path, cli):
    text = "The house is small. The garden is big.\n\nThis is a terrible idea."
    source = write_rows(tmp_path / "en.jsonl", [{"text": text, "spans": [{"label": "Doubt", "start": 50, "end": 58}]}])
    arguments = ["translate", source, "--translator", "google-t5/t5-small"]
    assert cli(*arguments, "--to", "de", "-o", tmp_path / "de.jsonl").status == 0
    [document] = read_labelled([tmp_path / "de.jsonl"], "train")
    assert (document.language, document.has_spans, document.get_paragraph_labels()) == ("de", False, [set(), {"Doubt"}])
    assert "Haus" in document.paragraphs[0].text
    assert "Garten" in document.paragraphs[0].text
    assert "spans" not in json.loads((tmp_path / "de.jsonl").read_text())
    assert cli(*arguments, "--to", "el", "-o", tmp_path / "el.jsonl").fails_with("cannot translate en to el")
