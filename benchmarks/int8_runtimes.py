"""CPU milliseconds per window of a model's int8 network, on ONNX Runtime and on OpenVINO, each on one thread.

pip install openvino
python benchmarks/int8_runtimes.py PTC_DIRECTORY [--model en]

The logit error is against the torch code in fp32, on a sample of the dev split's windows.
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import onnx
from onnx import numpy_helper

import swaylens
from swaylens.cli.process import prepare_process
from swaylens.int8.detector import Int8Detector, open_session
from swaylens.int8.graph import write_graph
from swaylens.train.corpora import read_labelled

# openvino imports its model converter if it can, and the converter sends telemetry.
sys.modules["openvino.tools.ovc"] = None
import openvino  # noqa: E402
from openvino import opset13 as ops  # noqa: E402


def dequantize_weight(weight, scales):
    return ops.multiply(ops.convert(ops.constant(weight.copy()), np.float32), scales)


def build_dynamic_product(states, weight, scales, _):
    """OpenVINO quantizes `states` at run time on the processors that it has such a kernel for."""
    return ops.matmul(states, dequantize_weight(weight.T, scales[:, None]), False, True)


def build_static_product(states, weight, scales, bounds):
    return build_dynamic_product(ops.fake_quantize(states, *bounds, *bounds, 256), weight, scales, bounds)


def build_static_convolution(states, weight, scales, bounds):
    """The same product as a 1x1 convolution, for which OpenVINO has a faster AVX2 kernel.

    In OpenVINO 2026.5 on AVX2, its logit error is large unless the int8 kernels are disabled (`LP_TRANSFORMS_MODE`).
    """
    image = ops.transpose(ops.unsqueeze(states, np.array([1])), np.array([0, 3, 1, 2]))
    kernel = dequantize_weight(weight.T[:, :, None, None], scales[:, None, None, None])
    output = ops.convolution(ops.fake_quantize(image, *bounds, *bounds, 256), kernel, [1, 1], [0, 0], [0, 0], [1, 1])
    return ops.squeeze(ops.transpose(output, np.array([0, 2, 3, 1])), np.array([1]))


def build_openvino_model(graph, build_product, activation_ranges):
    """Translate the graph to the operators that OpenVINO fuses, with the same int8 weights."""
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    hidden_size = values[graph.node[1].input[0]].shape[1]
    values["embedded"] = embedded = ops.parameter([1, -1, hidden_size], np.float32)
    for node in graph.node:
        inputs = [values.get(name) for name in node.input]
        attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        match node.op_type:
            case "DynamicQuantizeMatMul":
                states, weight, scales, _, bias = inputs
                product = build_product(states, weight, scales, activation_ranges[node.input[0]])
                result = ops.add(product, bias)
            case "Attention":
                head_shape, axes = (
                    np.array([0, 0, attributes["q_num_heads"], hidden_size // attributes["q_num_heads"]]),
                    np.array([0, 2, 1, 3]),
                )
                heads = [ops.transpose(ops.reshape(part, head_shape, True), axes) for part in inputs]
                attended = ops.transpose(ops.scaled_dot_product_attention(*heads), axes)
                result = ops.reshape(attended, np.array([0, 0, hidden_size]), True)
            case "LayerNormalization":
                normalized = ops.mvn(inputs[0], np.array([2]), True, attributes["epsilon"], "inside_sqrt")
                result = ops.add(ops.multiply(normalized, inputs[1]), inputs[2])
            case "Shape":
                result = ops.gather(ops.shape_of(embedded), np.array([1]), 0)
            case "Slice":
                result = ops.slice(*inputs, np.array([1]))
            case "Split":
                result = ops.split(inputs[0], 2, 3)
            case "Gelu":
                result = ops.gelu(inputs[0], "tanh")
            case "MatMul":
                result = ops.matmul(*inputs, False, False)
            case operator:
                result = {"Add": ops.add, "Mul": ops.multiply}[operator](*inputs)
        values.update(zip(node.output, result.outputs(), strict=True))
    return openvino.Model([values[graph.output[0].name]], [embedded])


def measure_activation_ranges(model, inputs, output_path):
    """The range of each int8 product's input. It comes from the timed windows, which favours OpenVINO."""
    names = [node.input[0] for node in model.graph.node if node.op_type == "DynamicQuantizeMatMul"]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    onnx.save(model, output_path)
    session = open_session(output_path)
    extrema = np.array(
        [[(states.min(), states.max()) for states in session.run(names, {"embedded": embedded})] for embedded in inputs]
    )
    return dict(zip(names, zip(extrema.min((0, 2)), extrema.max((0, 2)), strict=True), strict=True))


def open_openvino(graph, activation_ranges, build_product):
    model = build_openvino_model(graph, build_product, activation_ranges)
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    request = openvino.Core().compile_model(model, "CPU", options).create_infer_request()
    return lambda embedded: request.infer([embedded])[0]


def open_onnxruntime(path):
    session = open_session(path)
    return lambda embedded: session.run(None, {"embedded": embedded})[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", default="en")
    parser.add_argument("--windows", type=int, default=24)
    options = parser.parse_args()
    prepare_process()
    reference = swaylens.load_checkpoint(options.model, device="cpu", arithmetic="fp32")
    articles = [[line.text for line in document.paragraphs] for document in read_labelled([options.corpus], "dev")]
    sample = Random(0).sample(reference.processor.encode(articles)[1], options.windows)
    windows, expected_logits, _ = zip(*reference.score_windows(sample, allow_batching=False), strict=True)
    with TemporaryDirectory() as directory:
        graph_directory = Path(directory, "graph")
        write_graph(reference, graph_directory)
        detector = Int8Detector(graph_directory, reference.config.to_dict(), name=options.model)
        inputs = [detector.embed_windows([window]) for window in windows]
        model_path = graph_directory / "model.onnx"
        ranges = measure_activation_ranges(onnx.load(model_path), inputs, Path(directory, "ranges.onnx"))
        graph = onnx.load(model_path).graph
        runtimes = {
            "ONNX Runtime": partial(open_onnxruntime, model_path),
            "OpenVINO, int8 weights": partial(open_openvino, graph, ranges, build_dynamic_product),
            "OpenVINO, static scales": partial(open_openvino, graph, ranges, build_static_product),
            "OpenVINO, static scales, convolutions": partial(open_openvino, graph, ranges, build_static_convolution),
        }
        print("| Runtime | Start-up, s | First pass, ms | Second pass, ms | RMS logit error |\n|---|---|---|---|---|")
        for name, open_runtime in runtimes.items():
            times = [process_time()]
            run_network = open_runtime()
            times.append(process_time())
            for _ in range(2):  # OpenVINO compiles kernels for each new length.
                outputs = [run_network(embedded)[0] for embedded in inputs]
                times.append(process_time())
            logits = [detector.config.pool_window(*pair).logits for pair in zip(windows, outputs, strict=True)]
            error = np.sqrt(np.mean((np.concatenate(logits) - np.concatenate(expected_logits)) ** 2))
            start_up, first, second = np.diff(times) * [1, 1000 / len(windows), 1000 / len(windows)]
            print(f"| {name} | {start_up:.2f} | {first:.0f} | {second:.0f} | {error:.3f} |", flush=True)


if __name__ == "__main__":
    main()
