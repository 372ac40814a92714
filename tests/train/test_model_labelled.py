"""The bundled corpus, held-out text, and training that continues a bundled adapter."""

import shutil

import pytest
import torch
from helpers import ARTICLE, TINY_HYPERPARAMETERS, make_technique_rows, use_bundled_directory, write_rows
from safetensors.torch import load_file

import swaylens
from swaylens.loading.bundled import get_merged_checkpoint
from swaylens.remote.documents import Document
from swaylens.techniques import GENRES, LABELS
from swaylens.train.corpora import read_corpora, read_labelled
from swaylens.train.data import collect_labels, load_data
from swaylens.train.leakage import HeldOutTexts
from swaylens.train.recipe import Recipe
from swaylens.train.training import train


def test_written_corpus_has_every_technique_and_genre():
    [corpus] = read_corpora(["written"], "train")
    assert collect_labels(corpus.documents) == set(LABELS)
    assert (corpus.terms, {document.label_source for document in corpus.documents}) == ("Apache-2.0", {"synthetic"})
    documents = read_labelled(["written"], "test", genre=True, only_languages=["en"])
    assert (collect_labels(documents), {document.language for document in documents}) == (set(GENRES), {"en"})


def test_a_users_directory_named_news_is_not_taken_for_the_corpus(tmp_path):
    (tmp_path / "news").mkdir()
    write_rows(tmp_path / "news/dev.jsonl", make_technique_rows(2, 0))
    [corpus] = read_corpora([tmp_path / "news"], "dev")
    assert corpus.credit == "Supplied by the user"


def test_an_excerpt_holds_out_its_article_but_a_shared_sentence_does_not():
    sentences = [f"The council voted for the {word} over the river on Monday." for word in "a b c d e f".split()]  # noqa: SIM905
    held_out_texts = HeldOutTexts([Document("\n".join(sentences[:3]))])
    assert Document(" ".join(sentences).replace(".", " .")) in held_out_texts
    assert Document(sentences[0]) in held_out_texts
    assert Document(" ".join(sentences[2:])) not in held_out_texts


def test_start_from_a_bundled_model_continues_its_adapter(encoder, corpus, tmp_path, monkeypatch):
    use_bundled_directory(tmp_path, monkeypatch)
    options = TINY_HYPERPARAMETERS | {"train": [str(corpus)], "epochs": 1, "lora_rank": 4}
    first = train(
        Recipe(**options, encoder=encoder, repetition_input=True, intermediate_size=24), tmp_path / "bundled/tiny"
    )
    options |= {"lora_rank": 16, "learning_rate": 1e-7}
    continued = train(Recipe(**options, start_from="tiny"), tmp_path / "continued")

    before, after = (load_file(tmp_path / name / "lora.safetensors") for name in ("bundled/tiny", "continued"))
    torch.testing.assert_close(after, before, rtol=0, atol=1e-3)
    assert continued.model.backbone.encoder.layer[0].output.dense.in_features == 24
    assert first.model.repetition_embedding.weight.any()
    adapter_directory = shutil.copytree(
        tmp_path / "continued", tmp_path / "copy", ignore=shutil.ignore_patterns("model.*")
    )
    rebuilt = swaylens.load(get_merged_checkpoint(adapter_directory))
    torch.testing.assert_close(rebuilt.model.state_dict(), continued.model.state_dict(), rtol=0, atol=0)
    [(_, expected)], [(_, scores)] = (
        detector.score_documents([ARTICLE * 2])
        for detector in (rebuilt, swaylens.load(tmp_path / "continued", arithmetic="int8"))
    )
    assert scores[0].labels == pytest.approx(expected[0].labels, abs=0.02)


@pytest.mark.parametrize("is_release_0_2", [False, True])
def test_stopped_run_resumes_on_its_revision_of_a_replaced_bundled_model(
    is_release_0_2, encoder, corpus, tmp_path, monkeypatch
):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    bundled_directory = use_bundled_directory(tmp_path, monkeypatch)
    options = TINY_HYPERPARAMETERS | {"train": [str(corpus)], "epochs": 1, "lora_rank": 4}
    revision = train(Recipe(**options, encoder=encoder), bundled_directory / "tiny").config.weights_hash
    recipe = Recipe(**options, start_from="tiny")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        if is_release_0_2:  # It stored the name alone, and added a new adapter.
            patch.setattr("swaylens.train.training._resolve_initial_adapter", lambda recipe, *_: (recipe, recipe, {}))
        patch.setattr("swaylens.train.systems.paragraphs.calibrate", interrupt)
        train(recipe, tmp_path / "stopped")
    expected = train(recipe, shutil.copytree(tmp_path / "stopped", tmp_path / "not-upgraded"), resume=True)

    (bundled_directory / "tiny").rename(bundled_directory / f"tiny@{revision}")
    monkeypatch.setattr("swaylens.train.training._RELEASE_0_2_MODELS", {"tiny": f"tiny@{revision}"})
    train(Recipe(**options, encoder=encoder, seed=1), bundled_directory / "tiny")
    resumed = train(recipe, tmp_path / "stopped", resume=True)

    assert resumed.config.weights_hash == expected.config.weights_hash
    assert resumed.config.training_record["parent"] == {"revision": revision, "bundled_name": "tiny"}


def test_max_corpus_tokens_takes_another_sample_of_each_listed_corpus():
    data = load_data(Recipe(train=["written", "written"], only_languages=["en"], max_corpus_tokens=1000))
    first, second = ([document.text for document in corpus.documents] for corpus in data.corpora)
    assert sum(map(len, first[:-1])) < 4000 <= sum(map(len, first))
    assert set(first) != set(second)


def test_start_from_a_missing_adapter_is_rejected(tagger, corpus, tmp_path):
    with pytest.raises(swaylens.SwaylensError, match=r"lora\.safetensors does not exist"):
        train(Recipe(train=[str(corpus)], start_from=f"{tagger}/lora.safetensors"), tmp_path / "output")
