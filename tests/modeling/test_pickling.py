"""Detectors and suites pickle as references to their checkpoints, and work in worker processes."""

import json
import os
import pickle
import shutil
import sys
from importlib.util import find_spec

import pytest
import torch
from datasets.fingerprint import Hasher
from helpers import ARTICLE, run_command
from safetensors.torch import load_file, save_file

from swaylens import Detector, Suite, SwaylensError, load, load_checkpoint

ARITHMETICS = ["fp32", "bf16", *(["int8"] if find_spec("onnxruntime") else [])]


@pytest.fixture
def checkpoint(tagger, tmp_path):
    return shutil.copytree(tagger, tmp_path / "checkpoint")


def change_config(checkpoint):
    path = checkpoint / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"threshold": 0.987}))


def change_weights(checkpoint):
    path = checkpoint / "model.safetensors"
    weights = {name: tensor + 1 for name, tensor in load_file(path).items()}
    path.unlink()
    save_file(weights, path)


def change_tokenizer(checkpoint):
    path = checkpoint / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"normalizer": {"type": "Lowercase"}}))


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_unpickled_detector_loads_on_first_use_and_gives_equal_records(checkpoint, monkeypatch, arithmetic):
    monkeypatch.chdir(checkpoint.parent)
    detector = load("checkpoint", arithmetic=arithmetic)
    fingerprint, expected = Hasher.hash(detector), detector(ARTICLE)
    payload = pickle.dumps(detector)
    assert len(payload) < 1000
    monkeypatch.chdir(checkpoint)
    moved_checkpoint = checkpoint.rename(checkpoint.with_name("moved"))
    restored = pickle.loads(pickle.dumps(pickle.loads(payload)))
    moved_checkpoint.rename(checkpoint)
    assert isinstance(restored, Detector)
    assert restored(ARTICLE) == expected
    assert type(restored) is type(detector)
    assert Hasher.hash(detector) == Hasher.hash(restored) == fingerprint


@pytest.mark.parametrize("change", [change_config, change_weights, change_tokenizer])
def test_changed_checkpoint_raises_and_changes_the_fingerprint(checkpoint, change):
    originals = load_checkpoint(checkpoint), Suite({"en": str(checkpoint)})
    payload, fingerprints = pickle.dumps(originals), list(map(Hasher.hash, originals))
    change(checkpoint)
    for restored in pickle.loads(payload):
        with pytest.raises(SwaylensError, match="differ from those of the pickled detector"):
            restored(ARTICLE)
    assert {Hasher.hash(load(checkpoint)), Hasher.hash(Suite({"en": str(checkpoint)}))}.isdisjoint(fingerprints)


@pytest.mark.parametrize(
    "change",
    [
        lambda detector: setattr(detector.config, "threshold", 0.987),
        lambda detector: detector.model.token_head.bias.data.add_(1),
        lambda detector: detector.model.to(torch.bfloat16),
        lambda detector: detector.model.train(),
        lambda detector: detector.tokenizer.add_tokens(["disgraceful bridge"]),
    ],
)
def test_detector_that_changed_in_memory_is_not_pickled(tagger, change):
    detector = load_checkpoint(tagger)
    change(detector)
    with pytest.raises(SwaylensError, match=r"cannot pickle .* call save_pretrained"):
        pickle.dumps(detector)


def test_change_outside_the_weight_sample_raises_on_first_use(tagger, monkeypatch):
    monkeypatch.setattr("swaylens.remote.modeling_base._MAX_COMPARED_TENSOR_SIZE", 1000)
    detector = load_checkpoint(tagger)
    detector.model.get_input_embeddings().weight.data[0, 1] += 1
    restored = pickle.loads(pickle.dumps(detector))
    with pytest.raises(SwaylensError, match="differ from those of the pickled detector"):
        restored(ARTICLE)


def test_suite_pickles_without_loading_bundled_models_and_rejects_other_ones(monkeypatch):
    suite = Suite()
    restored = pickle.loads(pickle.dumps(suite))
    assert suite.detectors == restored.detectors == {}
    monkeypatch.setattr("swaylens.suite.compute_adapter_hash", lambda directory: "other")
    with pytest.raises(SwaylensError, match="the bundled model en differs"):
        restored(ARTICLE)


# A forked worker inherits a global detector, and unpickles one in `fn_kwargs`.
MAP_SCRIPT = """
import json, os, sys
import datasets, multiprocess, swaylens

def predict_batch(batch, detectors):
    records = [json.dumps(detector(batch["text"])) for detector in detectors or global_detectors]
    torch = sys.modules.get("torch")
    assert os.environ["OMP_NUM_THREADS"] == "1" and (not torch or torch.get_num_threads() == 1)
    return {"records": [records]}

if __name__ == "__main__":
    import torch

    del os.environ["OMP_NUM_THREADS"]
    torch.set_num_threads(2)
    torch.ones(2**20).exp().sum()  # Starts OpenMP's threads, after which a forked process can deadlock.
    checkpoint, text, *arithmetics = sys.argv[1:]
    global_detectors = [swaylens.Suite(), *(swaylens.load(checkpoint, arithmetic=name) for name in arithmetics)]
    expected = [json.dumps(detector([text])) for detector in global_detectors]
    dataset = datasets.Dataset.from_dict({"text": [text] * 2})
    for start_method, detectors in [("fork", []), ("fork", global_detectors), ("spawn", global_detectors[:1])]:
        multiprocess.set_start_method(start_method, force=True)
        result = dataset.map(predict_batch, batched=True, num_proc=2, fn_kwargs={"detectors": detectors})
        assert list(result["records"]) == [expected[: len(detectors) or None]] * 2
        print(start_method)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="requires fork")
def test_dataset_map_gives_equal_records_with_one_thread_per_worker(tagger, tmp_path):
    (script := tmp_path / "script.py").write_text(MAP_SCRIPT)
    assert run_command([sys.executable, script, tagger, ARTICLE, *ARITHMETICS]).split() == ["fork", "fork", "spawn"]
