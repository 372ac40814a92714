"""Run `swaylens predict -o` on many articles, kill it halfway, resume it, and check every record. Prints its memory.

The articles are random English paragraphs of the `written` corpus. The default model is a tiny random
encoder, so the seconds measure reading, encoding, decoding and the journal, and say nothing about a real model's speed.

python benchmarks/scale.py
"""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import time
from importlib.resources import files
from itertools import chain, zip_longest
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from swaylens.remote.detector import compute_text_hash

SWAYLENS = [sys.executable, "-m", "swaylens.cli"]
WORD_COUNT_RANGE = (200, 1100)
FINDINGS_PER_SENTENCE = 0.4
SAMPLE_INTERVAL_SECONDS = 0.1
INTERVAL_COUNT = 10


class Sample(NamedTuple):
    seconds: float
    record_count: int
    resident_bytes: int


def read_written_texts():
    with (files("swaylens.train") / "corpora/written/train.jsonl.gz").open("rb") as file:
        return [row["text"] for row in map(json.loads, gzip.open(file)) if row["language"] == "en"]


def generate_articles(texts, article_count):
    """Each article has a distinct first line, so that no cache can serve it."""
    rng = Random(0)
    word_counts = {text: len(text.split()) for text in texts}
    for index in range(article_count):
        paragraphs, remaining_word_count = [f"Report number {index}."], rng.randint(*WORD_COUNT_RANGE)
        while remaining_word_count > 0:
            paragraphs.append(rng.choice(texts))
            remaining_word_count -= word_counts[paragraphs[-1]]
        yield {"id": str(index), "outlet": f"Outlet {index % 200}", "text": "\n\n".join(paragraphs)}


def write_rows(rows, path):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def build_tiny_model(texts, directory):
    """Random weights, with a threshold that gives `FINDINGS_PER_SENTENCE`, so that decoding has its usual work."""
    from tokenizers import ByteLevelBPETokenizer, Tokenizer
    from transformers import AutoModel, PreTrainedTokenizerFast, RobertaConfig, set_seed

    from swaylens import TaggerModel
    from swaylens.loading.encoders import get_special_token_ids
    from swaylens.remote.torch_detector import TorchDetector
    from swaylens.techniques import LABELS

    special_tokens = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>"}
    backend = ByteLevelBPETokenizer()
    backend.train_from_iterator(texts, 8000, 1, show_progress=False, special_tokens=list(special_tokens.values()))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(backend.to_str()), **special_tokens)
    sizes = {"hidden_size": 32, "intermediate_size": 192, "num_attention_heads": 1, "num_hidden_layers": 1}
    set_seed(0)
    model = TaggerModel.from_encoder(
        AutoModel.from_config(RobertaConfig(vocab_size=len(tokenizer), **sizes)),
        id2label=dict(enumerate(LABELS)),
        special_token_ids=get_special_token_ids(tokenizer),
        logit_offset=4.0,  # Moves the scores from the head's prior to about 0.5.
    ).eval()
    documents = TorchDetector(model, tokenizer, arithmetic="fp32").score_documents(generate_articles(texts, 20))
    sentence_scores = [label_scores for _, segments in documents for label_scores, *_ in segments]
    ranked_scores = sorted(chain.from_iterable(sentence_scores), reverse=True)
    model.config.threshold = ranked_scores[int(FINDINGS_PER_SENTENCE * len(sentence_scores))]
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def run_prediction(command, output_path, *, kill_at_record_count=None):
    """Run `command` until it ends or has written that many records, and return samples of its progress."""
    samples, record_count, byte_count = [], 0, 0
    start_time, process = time.perf_counter(), psutil.Popen(command)
    try:
        while process.poll() is None:
            resident_bytes = process.memory_info().rss
            if output_path.exists():
                with output_path.open("rb") as file:
                    file.seek(byte_count)
                    for line in file:
                        if line.endswith(b"\n"):  # Resuming truncates a partial line.
                            record_count, byte_count = record_count + 1, byte_count + len(line)
            samples.append(Sample(time.perf_counter() - start_time, record_count, resident_bytes))
            if kill_at_record_count and record_count >= kill_at_record_count:
                return samples
            time.sleep(SAMPLE_INTERVAL_SECONDS)
    finally:
        if process.poll() is None:
            process.kill()
        process.wait()
    if process.returncode or kill_at_record_count:
        raise SystemExit(f"predict ended with status {process.returncode} after {record_count:,} records")
    return samples


def verify_records(articles, output_path):
    """Require one record per article, in order and without an error. Return the word count and the span count."""
    word_count = span_count = 0
    with output_path.open("rb") as file:
        for line_number, (article, record) in enumerate(zip_longest(articles, map(json.loads, file)), 1):
            expected = article and (article["id"], compute_text_hash(article["text"]), None)
            actual = record and (record["id"], record["text_sha256"], record.get("error"))
            if actual != expected:
                raise SystemExit(f"line {line_number}: expected {expected}, found {actual}")
            word_count += record["word_count"]
            span_count += sum(len(finding["spans"]) for line in record["paragraphs"] for finding in line["techniques"])
    return word_count, span_count


def print_samples(run_name, samples, article_count):
    intervals = {}
    for sample in samples:
        index = min(sample.record_count * INTERVAL_COUNT // article_count, INTERVAL_COUNT - 1)
        intervals.setdefault(index, []).append(sample)
    for interval in intervals.values():
        peak_mebibytes = max(sample.resident_bytes for sample in interval) / 2**20
        print(f"| {run_name} | {interval[-1].record_count:,} | {interval[-1].seconds:.1f} | {peak_mebibytes:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--articles", type=int, default=100_000)
    parser.add_argument("--model", help="bundled name or checkpoint directory (default: build a tiny one)")
    parser.add_argument("--arithmetic", default="int8")
    options = parser.parse_args()
    texts = read_written_texts()
    with TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "articles.jsonl"), Path(directory, "findings.jsonl")
        write_rows(generate_articles(texts, options.articles), input_path)
        model = options.model or build_tiny_model(texts, Path(directory, "model"))
        predict = [*SWAYLENS, "predict", "--model", str(model), "--arithmetic", options.arithmetic]
        subprocess.run([*predict, "--text", texts[0]], stdout=subprocess.DEVNULL, check=True)  # Builds the cache.
        command = [*predict, str(input_path), "-o", str(output_path)]
        cpu_seconds = -sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        killed = run_prediction(command, output_path, kill_at_record_count=options.articles // 2)
        if not output_path.with_name(f".{output_path.name}.progress").exists():
            raise SystemExit("predict finished before it was killed; increase --articles")
        resumed = run_prediction(command, output_path)
        cpu_seconds += sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        word_count, span_count = verify_records(generate_articles(texts, options.articles), output_path)
        input_megabytes, output_megabytes = (path.stat().st_size / 1e6 for path in (input_path, output_path))

    print("| Run | Records written | Seconds since its start | Peak MiB since the previous row |\n|---|---|---|---|")
    print_samples("killed", killed, options.articles)
    print_samples("resumed", resumed, options.articles)
    print(f"\n{options.articles:,} articles of {word_count // options.articles} words and", end=" ")
    print(f"{span_count / options.articles:.1f} spans: {input_megabytes:,.0f} MB in, {output_megabytes:,.0f} MB out")
    print(f"{killed[-1].seconds + resumed[-1].seconds:.1f} s ({cpu_seconds:.1f} CPU s) with {options.model or 'tiny'}")
    print(f"SIGKILL after {killed[-1].record_count:,} records; each article has exactly one record, in input order")


if __name__ == "__main__":
    main()
