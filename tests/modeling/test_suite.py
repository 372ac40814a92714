"""Routing by language, and the bundled models themselves."""

import json
import sys
from importlib.util import find_spec

import pytest
from helpers import ROOT, run_command, write_rows
from huggingface_hub import constants

from swaylens import Suite, SwaylensError, load
from swaylens.loading.bundled import ADAPTER_FILE, BUNDLED_DIRECTORY, list_bundled_models
from swaylens.model_cards.writer import _EXAMPLES
from swaylens.reports.models import _find_config_path
from swaylens.techniques import LABELS
from swaylens.train.engine.run import get_hyperparameters
from swaylens.train.recipe import ENCODER_KEYS, Recipe, load_recipe

YORUBA = "Ọjọ́ Àbámẹ́ta ni ìjọba ìpínlẹ̀ Èkó kéde pé àwọn ilé ẹ̀kọ́ yóò ṣí padà ní oṣù tó ń bọ̀."


@pytest.fixture(scope="module")
def suite():
    return Suite()


def test_mixed_languages_keep_their_order_and_get_their_models(suite):
    records = suite([*_EXAMPLES.values(), YORUBA, "Ok", {"text": "Ok", "language": "en"}], genre=True)
    assert [(record["language"], record["model"]) for record in records] == [
        ("en", "en"),
        *((language, "multi") for language in list(_EXAMPLES)[1:]),
        ("yo", None),
        (None, "multi"),
        ("en", "en"),
    ]
    assert all(record["paragraphs"][0]["techniques"] for record in records[:9])
    assert [sum(record["genre"]["scores"].values()) for record in records if record["model"]] == pytest.approx(
        [1] * 11, abs=1e-3
    )


def test_unsupported_language_gives_an_error_record_and_the_run_continues(suite, tmp_path, cli):
    with pytest.raises(SwaylensError, match="no model reads the language 'yo'"):
        suite(YORUBA)
    result = cli(
        "predict",
        write_rows(tmp_path / "a.jsonl", [{"id": "a", "text": YORUBA}, {"text": _EXAMPLES["en"]}]),
        "-o",
        tmp_path / "out.jsonl",
    )
    assert result.fails_with("a: no model reads the language 'yo'")
    error_record, scored = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (error_record["paragraphs"], scored["model"]) == ([], "en")


def test_explicit_model_warns_about_another_language(cli):
    result = cli("predict", "--model", "en", "--text", _EXAMPLES["fr"], "--text", _EXAMPLES["en"])
    assert [(record["language"], "warning" in record) for record in result.records] == [("fr", True), ("en", False)]
    assert "the model was made for 'en'" in result.err


def test_the_examples_get_the_expected_findings_and_genres(suite):
    editorial, report = suite(
        [path.read_text() for path in (ROOT / "examples/harbour.txt", ROOT / "space/examples/2-Report.txt")], genre=True
    )
    labels = {technique["label"] for paragraph in editorial["paragraphs"] for technique in paragraph["techniques"]}
    assert labels >= {"Loaded_Language", "Name_Calling-Labeling", "Flag_Waving"}
    assert not any(paragraph["techniques"] for paragraph in report["paragraphs"])
    assert (editorial["genre"]["label"], report["genre"]["label"]) == ("opinion", "reporting")


def test_bundled_models_are_small_and_match_their_recipes(suite):
    recipe_names = {"en": "en-rebalanced", "genre": "genre", "multi": "multi-student"}
    assert [name for name in list_bundled_models() if "@" not in name] == list(recipe_names)
    for name in list_bundled_models():
        assert (BUNDLED_DIRECTORY / name / ADAPTER_FILE).stat().st_size <= 5_000_000
    for name, recipe_name in recipe_names.items():
        used = get_hyperparameters(Recipe(**suite.get_detector(name).config.training_record["recipe"]))
        inherited = {key: used[key] for key in ("system", "start_from", "lora_rank", *ENCODER_KEYS)}
        assert used == get_hyperparameters(load_recipe(recipe_name, **inherited))
    assert suite.get_detector("multi").config.labels == suite.get_detector("en").config.labels == list(LABELS)


@pytest.mark.parametrize("name", ["en@ca276991e5de1b10"])
def test_released_models_stay_bundled_and_describe_their_findings(name):
    model, _, revision = name.partition("@")
    assert name in list_bundled_models()
    assert json.loads(_find_config_path(model, revision).read_bytes())["weights_hash"] == revision


def test_findings_are_unevaluated_only_in_a_language_without_scores(suite):
    english, dutch = suite([{"text": _EXAMPLES["en"], "language": code} for code in ("en", "nl")], threshold=0)
    assert ["unevaluated" in finding for finding in english["paragraphs"][0]["techniques"]] == [False] * 23
    assert ["unevaluated" in finding for finding in dutch["paragraphs"][0]["techniques"]] == [True] * 23


def test_naming_a_country_is_not_flag_waving(suite):
    assert not suite({"text": "America supports the new trade agreement.", "language": "en"})["paragraphs"][0][
        "techniques"
    ]


@pytest.mark.skipif(not find_spec("onnxruntime"), reason="onnxruntime has no build for Python 3.15")
def test_int8_checkpoint_loads_without_torch_or_telemetry(tagger, tmp_path):
    load(tagger, arithmetic="int8")  # Building the graph needs torch.
    code = """import os, sys, swaylens
os.environ.pop("ORT_DISABLE_TELEMETRY")
swaylens.load(sys.argv[1], arithmetic="int8")("The crooks met.")
assert "torch" not in sys.modules"""
    run_command([sys.executable, "-c", code, tagger], env={"HOME": str(tmp_path), "HF_HOME": constants.HF_HOME})
    assert list(tmp_path.iterdir()) == []  # onnxruntime's telemetry would store a device id there.


def test_auto_arithmetic_uses_torch_without_onnxruntime(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    record = Suite()(_EXAMPLES["en"])
    assert record["arithmetic"] in ("fp32", "bf16")
    assert record["paragraphs"][0]["techniques"]
    with pytest.raises(SwaylensError, match="needs onnxruntime"):
        Suite(arithmetic="int8")(_EXAMPLES["en"])
