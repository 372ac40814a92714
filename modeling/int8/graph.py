"""Write a BERT, RoBERTa or XLM-R checkpoint as an int8 ONNX graph.

The graph is laid out here rather than traced, so that it has no masks, one product for query, key and
value, and weights from `quantization.py`.
"""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from ..registry import MODELS
from ..remote.errors import SwaylensError
from ..remote.torch_detector import TorchDetector
from .quantization import CalibratedLinear, calibrate_linear_layers

_ENCODERS = ("bert", "roberta", "xlm-roberta")
_RUNTIME = "com.microsoft"
_WEIGHTS_FILE = "int8_weights.bin"
# One block of ONNX Runtime's fp32 matrix product, so fewer would be no faster.
_OUTLIER_NEURON_COUNT = 16


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Tensor, outputs: int = 1, **attributes: Any) -> Any:
        names = [f"{operator}_{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(
            helper.make_node(operator, [self._get_input_name(value) for value in inputs], names, **attributes)
        )
        return names[0] if outputs == 1 else names

    def add_linear(self, states: str, weight: Tensor, bias: Tensor) -> str:
        return self.add("Add", self.add("MatMul", states, weight.T), bias)

    def add_int8_linear(self, states: str, layer: CalibratedLinear, *, smooth: bool = False) -> str:
        if smooth:
            factors, layer = layer.smooth_inputs()
            states = self.add("Mul", states, factors)
        weight, scales, bias = layer.quantize_weights()
        return self.add("DynamicQuantizeMatMul", states, weight, scales, "", bias, domain=_RUNTIME)

    def add_gelu(self, states: str) -> str:
        # The approximation takes 60% of the time, and its error of 0.0005 is far below one quantization step.
        return self.add("Gelu", states, approximate="tanh")

    def add_attention(self, states: str, block: Any, calibrated: dict[nn.Module, CalibratedLinear]) -> str:
        weight, bias = _concatenate_layers([block.self.query, block.self.key, block.self.value])
        projection = calibrated[block.self.query]._replace(weight=weight, bias=bias)
        projected = self.add_int8_linear(states, projection, smooth=True)
        parts = self.add("Split", projected, outputs=3, axis=-1, num_outputs=3)
        head_count = block.self.num_attention_heads
        attended = self.add("Attention", *parts, q_num_heads=head_count, kv_num_heads=head_count)
        return self.add_int8_linear(attended, calibrated[block.output.dense])

    def add_feed_forward(self, states: str, up: CalibratedLinear, down: CalibratedLinear) -> str:
        """Keep the neurons with the largest activations in fp32; they would dominate the int8 scale."""
        order = down.input_maxima.argsort(descending=True, stable=True)
        outlier_indices, quantized_indices = order.tensor_split([min(_OUTLIER_NEURON_COUNT, len(order) // 2)])
        hidden = self.add_gelu(self.add_int8_linear(states, up.select_outputs(quantized_indices), smooth=True))
        outlier_hidden = self.add_gelu(self.add_linear(states, up.weight[outlier_indices], up.bias[outlier_indices]))
        outlier_output = self.add("MatMul", outlier_hidden, down.weight[:, outlier_indices].T)
        return self.add("Add", self.add_int8_linear(hidden, down.select_inputs(quantized_indices)), outlier_output)

    def add_residual_layer_norm(self, states: str, other: str, norm: nn.LayerNorm) -> str:
        return self.add("LayerNormalization", self.add("Add", states, other), norm.weight, norm.bias, epsilon=norm.eps)

    def save(self, path: Path, source: str, result: str) -> None:
        inputs = [helper.make_tensor_value_info(source, TensorProto.FLOAT, [None, None, None])]
        outputs = [helper.make_tensor_value_info(result, TensorProto.FLOAT, None)]
        body = helper.make_graph(self.nodes, "swaylens", inputs, outputs, self.constants)
        versions = [helper.make_opsetid("", 23), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(body, opset_imports=versions, ir_version=11)
        # ONNX Runtime maps external weights instead of parsing them, which halves the time to open a session.
        onnx.save(model, path, save_as_external_data=True, location=_WEIGHTS_FILE)
        shutil.copymode(path, path.with_name(_WEIGHTS_FILE))  # onnx creates it with mode 0600, whatever the umask.

    def _get_input_name(self, value: str | Tensor) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(value.contiguous().numpy(), f"constant_{len(self.constants)}"))
        return self.constants[-1].name


@torch.no_grad()
def write_graph(reference: TorchDetector, output_directory: Path) -> None:
    """`reference` is on the CPU and in fp32."""
    model, config = reference.model.requires_grad_(False), reference.config
    encoder = config.encoder_config
    if not MODELS[config.model_type].int8_config or encoder.model_type not in _ENCODERS or encoder.hidden_act != "gelu":
        raise SwaylensError("int8 is for taggers and genre models on BERT, RoBERTa or XLM-R")
    calibrated = calibrate_linear_layers(reference)
    graph, embeddings = _Graph(), model.backbone.embeddings

    first_position = 0 if encoder.model_type == "bert" else encoder.pad_token_id + 1
    positions = embeddings.position_embeddings.weight[first_position:] + embeddings.token_type_embeddings.weight[0]
    position_embeddings = graph.add(
        "Slice", positions, torch.tensor([0]), graph.add("Shape", "embedded", start=1, end=2)
    )
    states = graph.add_residual_layer_norm("embedded", position_embeddings, embeddings.LayerNorm)
    for layer in model.backbone.encoder.layer:
        attended = graph.add_attention(states, layer.attention, calibrated)
        states = graph.add_residual_layer_norm(attended, states, layer.attention.output.LayerNorm)
        feed_forward_output = graph.add_feed_forward(
            states, calibrated[layer.intermediate.dense], calibrated[layer.output.dense]
        )
        states = graph.add_residual_layer_norm(feed_forward_output, states, layer.output.LayerNorm)
    logits = graph.add_linear(states, *_concatenate_layers([model.get_submodule(name) for name in model.label_heads]))

    output_directory.mkdir()
    graph.save(output_directory / "model.onnx", "embedded", logits)
    # Outside the graph, so that only the rows of the words that occur are ever read.
    np.save(output_directory / "embeddings.npy", embeddings.word_embeddings.weight.half().numpy())
    if config.repetition_input:
        np.save(output_directory / "repetition_embeddings.npy", model.repetition_embedding.weight.numpy())
    reference.tokenizer.backend_tokenizer.save(str(output_directory / "tokenizer.json"), pretty=False)
    (output_directory / "defaults.json").write_text(json.dumps(type(config)().to_dict()), encoding="utf-8")


def _concatenate_layers(layers: Sequence[nn.Linear]) -> tuple[Tensor, Tensor]:
    return torch.cat([layer.weight for layer in layers]), torch.cat([layer.bias for layer in layers])
