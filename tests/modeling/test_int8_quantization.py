"""The int8 weights, and graphs for the shapes of encoder that the bundled models may have."""

import numpy as np
import pytest
import torch
from helpers import ARTICLE, make_encoder
from transformers import AutoConfig, AutoModel, AutoTokenizer

pytest.importorskip("onnxruntime")

from swaylens.int8.detector import Int8Detector, open_session
from swaylens.int8.graph import _Graph, write_graph
from swaylens.int8.quantization import CalibratedLinear
from swaylens.loading.encoders import get_special_token_ids
from swaylens.remote.modeling_tagger import TaggerModel
from swaylens.remote.torch_detector import TorchDetector


def make_layer(input_count):
    generator = torch.Generator().manual_seed(0)
    weight = torch.randn(64, input_count, generator=generator)
    weight[0], weight[1], weight[2] = 1, -1, 0
    input_means = torch.rand(input_count, generator=generator)
    return CalibratedLinear(weight, torch.ones(64), 4 * input_means, input_means)


@pytest.mark.parametrize("input_count", [2, 63, 768])
def test_no_pair_of_products_saturates_int16(input_count):
    weight, _, _ = make_layer(input_count).quantize_weights()
    pairs = torch.nn.functional.pad(weight.T.long(), (0, input_count % 2)).reshape(-1, 2)
    extreme_inputs = torch.tensor([[0, 255, 255], [255, 0, 255]])
    assert 255 * 127 <= (pairs @ extreme_inputs).abs().max() < 2**15


@pytest.mark.parametrize("token_count", [1, 9])
def test_runtime_product_is_exact_on_the_largest_inputs(token_count, tmp_path):
    layer, graph = make_layer(63), _Graph()
    graph.save(tmp_path / "model.onnx", "states", graph.add_int8_linear("states", layer))
    [[actual]] = open_session(tmp_path / "model.onnx").run(None, {"states": np.ones((1, token_count, 63), np.float32)})
    weight, scales, bias = layer.quantize_weights()
    np.testing.assert_allclose(actual, (weight.sum(0) * scales + bias).expand(token_count, -1), atol=1e-4)


def test_smoothed_and_quantized_layer_is_exact_on_the_mean_input():
    layer = make_layer(63)
    factors, smoothed = layer.smooth_inputs()
    weight, scales, bias = smoothed.quantize_weights()
    expected = layer.weight @ layer.input_means + layer.bias
    torch.testing.assert_close((layer.input_means * factors) @ (weight * scales) + bias, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("family", "intermediate_size"), [("bert", 128), ("xlm-roberta", 45), ("roberta", 8)])
def test_graph_matches_torch_for_any_intermediate_size(family, intermediate_size, tmp_path):
    encoder_directory = make_encoder(family, tmp_path / "encoder")
    tokenizer = AutoTokenizer.from_pretrained(encoder_directory)
    # With the default initializer_range, the layers would hardly change the embeddings.
    config = AutoConfig.from_pretrained(encoder_directory, intermediate_size=intermediate_size, initializer_range=0.2)
    encoder = AutoModel.from_config(config)
    model = TaggerModel.from_encoder(
        encoder, id2label={0: "Doubt"}, special_token_ids=get_special_token_ids(tokenizer), window=64
    )
    for name in model.label_heads:
        torch.nn.init.normal_(model.get_submodule(name).weight, std=0.2)
    reference = TorchDetector(model.eval(), tokenizer, arithmetic="fp32")
    write_graph(reference, tmp_path / "graph")
    int8_detector = Int8Detector(tmp_path / "graph", model.config.to_dict(), name=family)
    _, windows = reference.processor.encode([ARTICLE.splitlines()])
    for window in windows:
        [actual], [expected] = (
            detector.score_windows([window], allow_batching=False) for detector in (int8_detector, reference)
        )
        np.testing.assert_allclose(actual.logits, expected.logits, atol=0.1)
    assert len({path.stat().st_mode for path in (tmp_path / "graph").iterdir()}) == 1
