"""Lines a second on PTC: `swaylens predict` beside its peers, in one run.

python benchmarks/peers.py PTC_DIRECTORY [--model DIRECTORY_OR_NAME]

On a CPU, swaylens is timed on the test split as a whole command, from start-up to the written file. The peers are timed
on tokenising and the network alone, and the slow ones on a random sample. On a GPU, both read copies of the test
split, once loaded and once as a whole command. The peers' heads are untrained, which costs the same.
"""

# Worker processes import this file again, so torch and transformers are imported where they are used.
import argparse
import json
import subprocess
import sys
import warnings
from functools import partial
from itertools import batched
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter

import swaylens
import swaylens.int8  # Disables the telemetry of onnxruntime.
from swaylens.cli.process import prepare_process
from swaylens.workers import WorkerPool

PEER_MODEL = "google-bert/bert-base-cased"
PEER_GPU_BATCH_SIZES = (32, 128, 512)
PEER_COMMAND = """
import json, sys
from transformers import pipeline

model, batch_size, input_path, output_path = sys.argv[1:]
classify = pipeline("text-classification", model=model, top_k=None, dtype="bfloat16")
with open(input_path) as input_file, open(output_path, "w") as output_file:
    lines = (line for row in input_file for line in json.loads(row)["text"].split("\\n") if line.strip())
    for scores in classify(lines, batch_size=int(batch_size), truncation=True):
        output_file.write(json.dumps(scores) + "\\n")
"""


def measure_throughput(function, line_count):
    start_time = perf_counter()
    function()
    return line_count / (perf_counter() - start_time)


def measure_command_throughput(command, line_count, output_path):
    """`command` takes `output_path` as its last argument."""
    throughput = measure_throughput(partial(subprocess.run, [*command, output_path], check=True), line_count)
    output_path.unlink()
    return throughput


def build_predict_command(*arguments):
    return [sys.executable, "-m", "swaylens.cli", "predict", *arguments]


def measure_swaylens_throughput(directory, line_count, temporary_directory, *options):
    warm_up_command = build_predict_command(*options, "--text", "The cache is filled before the clock starts.")
    subprocess.run(warm_up_command, capture_output=True, check=True)
    command = build_predict_command(*options, directory, "-o")
    return measure_command_throughput(command, line_count, temporary_directory / "out.jsonl")


def build_onnx_peer(model, tokenizer, temporary_directory):
    """Export `model` with dynamic int8 quantization, and run it with swaylens's faster session options."""
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic

    from swaylens.int8.detector import get_thread_count, open_session

    example = tokenizer(["a b c", "a"], padding=True, return_tensors="pt")
    input_names = ["input_ids", "attention_mask"]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            tuple(example[name] for name in input_names),
            temporary_directory / "fp32.onnx",
            input_names=input_names,
            dynamic_axes={name: {0: "rows", 1: "tokens"} for name in input_names},
            dynamo=False,
        )
    quantize_dynamic(
        temporary_directory / "fp32.onnx",
        temporary_directory / "int8.onnx",
        weight_type=QuantType.QInt8,
        op_types_to_quantize=["MatMul"],
    )
    session = open_session(temporary_directory / "int8.onnx", threads=get_thread_count())

    def classify_lines(lines, batch_size):
        input_ids = sorted(tokenizer(lines, truncation=True)["input_ids"], key=len)
        for batch in batched(input_ids, batch_size):
            session.run(None, dict(tokenizer.pad({"input_ids": list(batch)}, return_tensors="np")))

    return classify_lines


def main():
    prepare_process()
    from swaylens.remote.devices import get_default_device
    from swaylens.train.corpora import read_labelled

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", help="bundled name or checkpoint directory (default: by language)")
    parser.add_argument("--copies", type=int, default=5, help="copies of the test split in a GPU's whole commands")
    options = parser.parse_args()
    documents = read_labelled([options.corpus], "test")
    lines = [line.text for document in documents for line in document.paragraphs]
    print("| System | Lines a second |\n|---|---|")
    if get_default_device().type == "cuda":
        benchmark_gpu([document.text for document in documents], lines, options.model, options.copies)
    else:
        benchmark_cpu(options.corpus / "test", lines, options.model)


def print_row(name, *throughputs):
    print(f"| {name} | {', '.join(f'{throughput:.0f}' for throughput in throughputs)} |", flush=True)


def get_model_options(model):
    return ["--model", model] if model else []


def save_gpu_peer(tokenizer, output_directory):
    """BERT-base with random weights, which cost the same, and with `tokenizer`, so that nothing is downloaded."""
    import torch
    from transformers import BertConfig, BertForSequenceClassification

    config = BertConfig(vocab_size=len(tokenizer), num_labels=18, problem_type="multi_label_classification")
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        BertForSequenceClassification(config).bfloat16().save_pretrained(output_directory)
    tokenizer.model_max_length = config.max_position_embeddings
    tokenizer.save_pretrained(output_directory)


def benchmark_gpu(texts, lines, model, copy_count):
    """Time the loaded systems after a warm-up run, and then the whole commands, which include their start-up."""
    from transformers import pipeline

    def measure_loaded(name, function, items, copy_count):
        function(items)
        throughputs = [
            measure_throughput(partial(function, items * copy_count), len(lines) * copy_count) for _ in range(2)
        ]
        print_row(name, *throughputs)

    suite = swaylens.Suite()
    with WorkerPool(suite) as pool:
        detector = suite.get_detector(model or "en")
        measure_loaded("swaylens, loaded detector", detector, texts, 1)
        list(pool.stream(texts * 6, model=model))  # Each worker gets a batch, and loads the model's settings.
        measure_loaded("swaylens, loaded `WorkerPool`", lambda items: list(pool.stream(items, model=model)), texts, 15)
    with TemporaryDirectory() as directory:
        peer_directory, input_path, output_path = (Path(directory, name) for name in ("peer", "in.jsonl", "out.jsonl"))
        save_gpu_peer(detector.tokenizer, peer_directory)
        peer_pipeline = pipeline("text-classification", model=str(peer_directory), top_k=None, dtype="bfloat16")
        throughputs = {}
        for batch_size in PEER_GPU_BATCH_SIZES:
            classify_lines = partial(peer_pipeline, batch_size=batch_size, truncation=True)
            classify_lines(lines[:1024])
            throughputs[batch_size] = measure_throughput(partial(classify_lines, lines), len(lines))
            print_row(f"BERT-base, loaded stock pipeline, bf16, batches of {batch_size}", throughputs[batch_size])
        batch_size = max(throughputs, key=throughputs.get)
        input_path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts * copy_count))
        line_count = len(lines) * copy_count
        peer_command = [sys.executable, "-c", PEER_COMMAND, peer_directory, str(batch_size), input_path]
        for name, command in {
            "`swaylens predict`": build_predict_command(*get_model_options(model), input_path, "-o"),
            f"BERT-base, stock pipeline, bf16, batches of {batch_size}": peer_command,
        }.items():
            throughput = measure_command_throughput(command, line_count, output_path)
            print_row(f"{name}, whole command on {line_count:,} lines", throughput)


def benchmark_cpu(test_directory, lines, model_name):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

    from swaylens.remote.devices import get_default_device, has_fast_bf16

    model_options = get_model_options(model_name)
    int8_options = [*model_options, "--arithmetic", "int8"] if model_name else []
    sample = Random(0).sample(lines, 500)
    tokenizer = AutoTokenizer.from_pretrained(PEER_MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(PEER_MODEL, num_labels=18, attn_implementation="eager")
    with TemporaryDirectory() as directory:
        temporary_directory = Path(directory)
        classify_lines = build_onnx_peer(model, tokenizer, temporary_directory)
        batch_size = max(
            (4, 8, 16, 32), key=lambda batch_size: measure_throughput(lambda: classify_lines(sample, batch_size), 1)
        )
        # Interleave the runs, so that a change in machine load affects both systems.
        rounds = [
            (
                measure_swaylens_throughput(test_directory, len(lines), temporary_directory, *int8_options),
                measure_throughput(lambda: classify_lines(lines, batch_size), len(lines)),
            )
            for _ in range(2)
        ]
        print_row("`swaylens predict`", *(throughput for throughput, _ in rounds))
        print_row(
            f"BERT-base, ONNX Runtime int8, sorted batches of {batch_size}", *(throughput for _, throughput in rounds)
        )
        float_dtype = "bf16" if has_fast_bf16(get_default_device()) else "fp32"
        print_row(
            f"`swaylens predict --arithmetic {float_dtype}`",
            measure_swaylens_throughput(
                test_directory, len(lines), temporary_directory, *model_options, "--arithmetic", float_dtype
            ),
        )
    peer_pipeline = pipeline("text-classification", model=PEER_MODEL, top_k=None)
    print_row("BERT-base, stock pipeline, batches of 1", measure_throughput(partial(peer_pipeline, sample[:100]), 100))


if __name__ == "__main__":
    main()
