"""What Captum, peft, the Trainer and the stock pipelines expect of every model class."""

import os
import stat

import pytest
import torch
from helpers import ARTICLE, NEUTRAL_WORDS, TINY_HYPERPARAMETERS
from peft import LoraConfig, get_peft_model
from transformers import AutoModel, pipeline

import swaylens
from swaylens import SwaylensError
from swaylens.remote.devices import get_default_device
from swaylens.remote.pipeline import PersuasionPipeline
from swaylens.train.recipe import Recipe
from swaylens.train.training import train

TEXTS = ["The council voted for a disgraceful bridge", "Money"]
LONG_TEXT = " ".join(NEUTRAL_WORDS * 9) + " crooks voted"


@pytest.fixture(params=["tagger", "plain", "span-guided", "cascade", "genre"])
def detector(request, checkpoints):
    return swaylens.load_checkpoint(checkpoints(request.param), device="cpu", arithmetic="fp32")


def tokenize(detector, texts=TEXTS):
    return dict(detector.tokenizer(texts, padding=True, return_tensors="pt"))


def test_hidden_states_attentions_and_embeddings(detector):
    model, inputs = detector.model, tokenize(detector)
    expected = model(**inputs).logits
    row_count, token_count = inputs["input_ids"].shape
    output = model(**inputs, output_hidden_states=True, output_attentions=True)
    assert [states.shape for states in output.hidden_states] == [(row_count, token_count, 32)] * 3
    assert [weights.shape for weights in output.attentions] == [(row_count, 2, token_count, token_count)] * 2
    assert model.backbone.config._attn_implementation == "sdpa"
    torch.testing.assert_close(model(**inputs, return_dict=False)[0], expected)

    embeddings = model.get_input_embeddings()(inputs["input_ids"]).detach().requires_grad_()
    logits = model(inputs_embeds=embeddings, attention_mask=inputs["attention_mask"]).logits
    torch.testing.assert_close(logits, expected, rtol=1e-4, atol=1e-4)
    logits[0, 0].backward()
    assert embeddings.grad[0].any()
    with pytest.raises(TypeError, match="output_hidden_state"):
        model(**inputs, output_hidden_state=True)


def test_resized_embeddings_are_saved(detector, tmp_path):
    detector.tokenizer.add_tokens(["newword"])
    detector.model.resize_token_embeddings(len(detector.tokenizer))
    inputs = tokenize(detector, ["The newword crooks"])
    detector.model.save_pretrained(tmp_path)
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path)(**inputs).logits, detector.model(**inputs).logits)


def test_peft_trains_an_adapter(detector):
    heads = list(detector.model.label_heads)
    config = LoraConfig(task_type="SEQ_CLS", target_modules=["query", "value"], modules_to_save=heads)
    model = get_peft_model(detector.model, config)
    model(**tokenize(detector), labels=torch.eye(3)[:2]).loss.backward()
    assert any(weight.grad.any() for name, weight in model.named_parameters() if "lora_B" in name)


def test_the_stock_pipeline_scores_all_of_a_long_text(detector):
    classify = pipeline("text-classification", model=detector.model, tokenizer=detector.tokenizer, device="cpu")
    texts = [LONG_TEXT, TEXTS[0]]
    rows = classify(texts, top_k=None, batch_size=2)
    detector.config.logit_offsets = {}
    if detector.config.is_document_classifier:  # Its `logits` are uncalibrated.
        detector.config.logit_scale = 1.0
    detector.config.vocabularies = {}  # The stock pipeline adds no keywords.
    for row, expected in zip(rows, detector.score_segments([[text] for text in texts]), strict=True):
        scores = {entry["label"]: entry["score"] for entry in row}
        assert [scores[label] for label in detector.config.labels] == pytest.approx(expected.labels, abs=1e-3)
    inputs = tokenize(detector, texts)
    output = detector.model(**inputs, labels=torch.eye(3)[:2], output_hidden_states=True)
    assert output.loss.isfinite()
    assert output.hidden_states[-1].shape[:2] == inputs["input_ids"].shape


def test_only_a_change_of_weights_discards_measurements(tagger, tmp_path):
    detector = swaylens.load(tagger)
    model, config = detector.model, detector.config
    model.train()(**tokenize(detector), labels=torch.ones(2, 3)).loss.backward()
    model.save_pretrained(tmp_path / "same")
    assert config.to_dict()["scores"] == swaylens.load(tagger).config.scores != {}
    torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True).step()
    model.save_pretrained(tmp_path / "trained")
    assert (config.scores, config.threshold) == ({}, 0.5)

    detector = swaylens.load(tagger)
    detector.model.half().save_pretrained(tmp_path / "half")
    assert detector.config.scores
    detector.model.float().token_head.bias.data[0] += 1
    assert detector(ARTICLE)["revision"] is None


def test_the_pipeline_checks_options_items_and_language(tagger):
    detector = swaylens.load(tagger)
    detect = PersuasionPipeline(model=detector.model, tokenizer=detector.tokenizer, device="cpu", batch_size=4)
    with pytest.raises(TypeError, match="treshold"):
        detect(ARTICLE, treshold=0.9)
    with pytest.raises(TypeError, match="treshold"):
        PersuasionPipeline(model=detector.model, tokenizer=detector.tokenizer, treshold=0.9)
    french, missing, english = detect(["Ces escrocs mentent.", None, {"text": ARTICLE, "language": "en"}], batch_size=8)
    assert (french["language"], english["language"]) == (None, "en")
    assert "item 2" in missing["error"]

    detector.model.half()
    record = detect(ARTICLE)
    assert record["arithmetic"] == "fp16"
    assert [len(p["techniques"]) for p in record["paragraphs"]] == [len(p["techniques"]) for p in english["paragraphs"]]
    with pytest.raises(SwaylensError, match="needs fp32 weights"):
        detect(ARTICLE, arithmetic="fp32")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no umask")
def test_saved_files_follow_the_umask(encoder, corpus, tmp_path, cli):
    umask = os.umask(0o027)
    try:
        hyperparameters = TINY_HYPERPARAMETERS | {"lora_rank": 2, "epochs": 1}
        train(Recipe(**hyperparameters, encoder=encoder, train=[str(corpus)]), tmp_path / "trained")
        assert cli("export", tmp_path / "trained", tmp_path / "exported").status == 0
    finally:
        os.umask(umask)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("*/*")} == {0o640}


def test_mps_is_not_the_default_device(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    assert get_default_device().type == "cpu"
