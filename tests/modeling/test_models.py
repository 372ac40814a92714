"""Every model class and encoder family, through the same round trips."""

import json
import shutil

import pytest
import torch
from helpers import (
    ARTICLE,
    EDGE_CASE_TEXTS,
    NEUTRAL_WORDS,
    SYSTEMS,
    TINY_HYPERPARAMETERS,
    make_encoder,
    run_without_swaylens,
)
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

import swaylens
from swaylens import SwaylensError
from swaylens.loading.bundled import get_merged_checkpoint
from swaylens.loading.encoders import load_encoder
from swaylens.train.recipe import Recipe
from swaylens.train.training import train

ROUND_TRIP = """
import json
from transformers import AutoModel, pipeline
results = []
for index, directory in enumerate(sys.argv[2:]):
    first = pipeline("persuasion-detection", model=directory, trust_remote_code=True)
    first.save_pretrained(f"saved{index}")
    AutoModel.from_pretrained(f"saved{index}", trust_remote_code=True).save_pretrained(f"again{index}")
    first.tokenizer.save_pretrained(f"again{index}")
    last = pipeline("persuasion-detection", model=f"again{index}", trust_remote_code=True)
    results.append([first(sys.argv[1]), last([sys.argv[1]])[0], next(last(iter([sys.argv[1]])))])
print(json.dumps(results))
"""


def get_findings(record):
    return record["paragraphs"], record.get("genre")


def test_exported_checkpoints_load_predict_save_and_reload_without_swaylens(checkpoints, cli, tmp_path):
    for system in SYSTEMS:
        assert cli("export", checkpoints(system), tmp_path / system).status == 0
        assert not list((tmp_path / system).glob("*.bin"))
    results = json.loads(run_without_swaylens(ROUND_TRIP, ARTICLE, *SYSTEMS, cwd=tmp_path))
    for system, records in zip(SYSTEMS, results, strict=True):
        expected = get_findings(swaylens.load(checkpoints(system))(ARTICLE))
        assert [get_findings(record) for record in records] == [expected] * 3, system


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_system_learns_and_handles_edge_case_texts(system, checkpoints, cli, corpus, genre_corpus):
    data = genre_corpus if system.startswith("genre") else corpus
    [scores] = cli("evaluate", data, "--model", checkpoints(system)).records
    assert scores["micro_f1"] > 0.7
    records = swaylens.load(checkpoints(system))([*EDGE_CASE_TEXTS, "", "\u200b"], threshold=0)
    assert [[paragraph["text"] for paragraph in record["paragraphs"]] for record in records] == [
        *([text] for text in EDGE_CASE_TEXTS),
        [],
        ["\u200b"],
    ]


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta", "modernbert"])
def test_an_adapter_on_the_first_layer_rebuilds_its_checkpoint(family, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    encoder = str(make_encoder(family, tmp_path / "encoder"))
    hyperparameters = TINY_HYPERPARAMETERS | {"layers": 1, "lora_rank": 4, "epochs": 1}
    trained = train(Recipe(**hyperparameters, encoder=encoder, train=[str(corpus)]), tmp_path / "run")
    assert trained.config.encoder_config.num_hidden_layers == 1

    (tmp_path / "adapter").mkdir()
    for name in ("config.json", "lora.safetensors"):
        shutil.copy(tmp_path / "run" / name, tmp_path / "adapter")
    rebuilt = swaylens.load(get_merged_checkpoint(tmp_path / "adapter"))
    torch.testing.assert_close(rebuilt.model.state_dict(), trained.model.state_dict(), rtol=0, atol=0)
    assert get_findings(rebuilt(ARTICLE, threshold=0)) == get_findings(trained(ARTICLE, threshold=0))

    original = load_encoder(encoder, layers=1)[0].state_dict()
    changed = [name for name, weight in rebuilt.model.backbone.state_dict().items() if not weight.equal(original[name])]
    assert changed
    assert not any("embedding" in name or "norm" in name.lower() for name in changed)


def test_the_tagger_finds_the_spans(tagger):
    record = swaylens.load(tagger)(ARTICLE)
    assert [
        {
            finding["label"]: [ARTICLE[span["start"] : span["end"]] for span in finding["spans"]]
            for finding in entry["techniques"]
        }
        for entry in record["paragraphs"]
    ] == [
        {},
        {"Name_Calling-Labeling": ["crooks"], "Loaded_Language": ["disgraceful"]},
        {"Flag_Waving": ["our great nation"]},
    ]


def test_the_end_of_a_long_paragraph_is_read(tagger):
    text = " ".join(NEUTRAL_WORDS * 30) + " crooks voted."
    [finding] = swaylens.load(tagger)(text)["paragraphs"][0]["techniques"]
    assert [text[span["start"] : span["end"]] for span in finding["spans"]] == ["crooks"]


def test_a_genre_comes_from_the_whole_article(checkpoints):
    text = "the council met said.\n" * 12 + "the council met unicorn.\n" * 60
    assert swaylens.load(checkpoints("genre"))(text)["genre"]["label"] == "satire"
    assert swaylens.load(checkpoints("genre-shap"))(text)["genre"]["label"] == "reporting"


def test_findings_do_not_depend_on_the_other_documents(tagger):
    detector = swaylens.load(tagger)
    batch_records = detector([" ".join(NEUTRAL_WORDS * 9), ARTICLE, "Crooks."])
    assert get_findings(batch_records[1]) == get_findings(detector(ARTICLE))
    assert [record["id"] for record in batch_records] == ["1", "2", "3"]


def test_untrained_techniques_are_named_and_never_predicted(tagger):
    detector = swaylens.load(tagger)
    labels = {entry["label"] for entry in detector("Crooks.", threshold=0)["paragraphs"][0]["techniques"]}
    assert len(labels) == 3
    assert len(detector.config.untrained_labels) == 20
    assert not labels & set(detector.config.untrained_labels)


def test_auto_classes_and_the_stock_pipeline_agree_with_the_detector(tagger):
    assert AutoConfig.from_pretrained(tagger).model_type == "swaylens-tagger"
    assert type(AutoModel.from_pretrained(tagger)) is swaylens.TaggerModel
    model = AutoModelForSequenceClassification.from_pretrained(tagger)
    [stock] = pipeline("text-classification", model=model, tokenizer=AutoTokenizer.from_pretrained(tagger), top_k=None)(
        "The crooks met."
    )
    ours = swaylens.load(tagger, arithmetic="fp32")("The crooks met.", threshold=0)["paragraphs"][0]["techniques"]
    assert {row["label"]: row["score"] for row in stock} == pytest.approx(
        {row["label"]: row["score"] for row in ours}, abs=1e-4
    )


def test_new_labels_keep_heads_by_name_and_reset_metrics(tagger):
    before = AutoModel.from_pretrained(tagger)
    labels = ["Mine", "Loaded_Language", "Name_Calling-Labeling"]  # The same count as before, at other indices.
    after = AutoModel.from_pretrained(tagger, id2label=dict(enumerate(labels)))
    for head in ("token_head", "paragraph_head"):
        old, new = getattr(before, head).weight, getattr(after, head).weight
        assert all(new[row].equal(old[before.config.labels.index(labels[row])]) for row in (1, 2))
        assert not any(new[0].equal(row) for row in old)
    assert after.token_head.bias[0] == -5
    assert before.config.scores
    assert (after.config.scores, after.config.threshold) == ({}, 0.5)


def test_incomplete_or_newer_checkpoint_is_rejected(tagger, encoder, tmp_path):
    with pytest.raises(SwaylensError, match="not a swaylens checkpoint"):
        swaylens.load(encoder)
    copy = shutil.copytree(tagger, tmp_path / "copy")
    shutil.copy(f"{encoder}/model.safetensors", copy)
    with pytest.raises(SwaylensError, match="lacks"):
        swaylens.load(copy)
    (copy / "config.json").write_text(
        json.dumps(json.loads((copy / "config.json").read_text()) | {"format_version": 4})
    )
    with pytest.raises(SwaylensError, match="format version 4"):
        swaylens.load(copy)
