"""Speed and faithfulness of explanations, beside `shap.Explainer(pipeline)` with its defaults.

python benchmarks/explanations.py PTC_DIRECTORY
"""

import argparse
from itertools import accumulate
from random import Random
from time import perf_counter

import numpy as np
import shap
from sklearn.metrics import average_precision_score
from transformers import pipeline

import swaylens
from swaylens.cli.process import keep_freed_memory
from swaylens.segmentation import find_words
from swaylens.train.corpora import read_labelled

DELETION_FRACTIONS = (0.1, 0.2, 0.3, 0.4, 0.5)


def sample_cases(detector, corpus, split, paragraph_count):
    """Sample labelled paragraphs, each with the index and spans of its highest-scoring gold label."""
    paragraphs = [
        (text, [(label, span_start - start, span_end - start) for label, span_start, span_end in annotations])
        for document in read_labelled([corpus], split)
        for start, end, text, _ in document.paragraphs
        if (annotations := document.find_annotations(start, end))
    ]
    cases = []
    for text, annotations in Random(0).sample(paragraphs, paragraph_count):
        scores = dict(zip(detector.config.labels, detector.score_segments([[text]])[0].labels, strict=True))
        label = max(sorted({name for name, *_ in annotations}), key=scores.__getitem__)
        spans = [(start, end) for name, start, end in annotations if name == label]
        cases.append((text, detector.config.labels.index(label), spans))
    return cases


def sum_by_word(text, starts, values):
    """Sum `values` over the word in which each of `starts` lies, so that all methods rank the same words."""
    starts = np.array(starts)
    return np.array([values[(start <= starts) & (starts < end)].sum() for start, end in find_words(text, "en")])


def compute_word_values(explanation, text, label_index):
    """The explanation has the words of the prose, which lacks web addresses, for example."""
    starts = [0, *accumulate(map(len, explanation.data[:-1]))]
    return sum_by_word(text, starts, explanation.values[:, label_index])


def compute_baseline_word_values(explanation, text, label_index, tokenizer):
    offsets = tokenizer(text, return_offsets_mapping=True)["offset_mapping"]
    starts = [start if start < end else -1 for start, end in offsets]  # A special token is in no word.
    return sum_by_word(text, starts, explanation.values[0][:, label_index])


def compute_deletion_score(classify_texts, text, label_index, values, replacement):
    """Return the mean score decrease when the top 10% to 50% of the words are replaced by `replacement`."""
    words = find_words(text, "en")
    order = np.argsort(-values, kind="stable")
    texts = [text]
    for fraction in DELETION_FRACTIONS:
        masked_text = text
        for start, end in sorted(
            (words[index] for index in order[: max(1, round(fraction * len(words)))]), reverse=True
        ):
            masked_text = masked_text[:start] + replacement + masked_text[end:]
        texts.append(" ".join(masked_text.split()))
    scores = [row[label_index]["score"] for row in classify_texts(texts)]
    return scores[0] - np.mean(scores[1:])


def compute_span_agreement(text, spans, values):
    """Average precision of the words' ranking, with the words in a labelled span as the positives."""
    y_true = [
        any(start < span_end and span_start < end for span_start, span_end in spans)
        for start, end in find_words(text, "en")
    ]
    return average_precision_score(y_true, values)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--model", default="en")
    parser.add_argument("--split", default="dev")
    parser.add_argument("--paragraphs", type=int, default=100)
    parser.add_argument("--peer-paragraphs", type=int, default=20)
    options = parser.parse_args()
    keep_freed_memory()
    detector = swaylens.load_checkpoint(options.model)  # The torch model evaluates all methods.
    labels = detector.config.labels
    baseline_pipeline = pipeline("text-classification", model=detector.model, tokenizer=detector.tokenizer, top_k=None)

    def classify_texts(texts):
        return [sorted(row, key=lambda entry: labels.index(entry["label"])) for row in baseline_pipeline(texts)]

    cases = sample_cases(detector, options.corpus, options.split, options.paragraphs)
    explainer = swaylens.Explainer(swaylens.load(options.model))
    baseline_explainer = shap.Explainer(baseline_pipeline)
    rng = np.random.default_rng(0)
    methods = {
        "swaylens": lambda text, label_index: compute_word_values(explainer(text), text, label_index),
        "stock shap": lambda text, label_index: compute_baseline_word_values(
            baseline_explainer([text], silent=True), text, label_index, detector.tokenizer
        ),
        "random order": lambda text, _: rng.random(len(find_words(text, "en"))),
    }
    print("| Method | Paragraphs | Seconds each | Deletion | Deletion with mask tokens | Span agreement |")
    print("|---|---|---|---|---|---|")
    for name, method in methods.items():
        method("Warm up, please.", 0)
        rows = []
        for text, label_index, spans in cases[: options.peer_paragraphs if name == "stock shap" else None]:
            start_time = perf_counter()
            values = method(text, label_index)
            seconds = perf_counter() - start_time
            deletion_scores = [
                compute_deletion_score(classify_texts, text, label_index, values, replacement)
                for replacement in ("", detector.tokenizer.mask_token)
            ]
            rows.append([seconds, *deletion_scores, compute_span_agreement(text, spans, values)])
        for paragraph_count in sorted({min(options.peer_paragraphs, len(rows)), len(rows)} - {0}):
            print(
                f"| {name} | {paragraph_count} | "
                + " | ".join(f"{mean:.3f}" for mean in np.mean(rows[:paragraph_count], 0))
                + " |",
                flush=True,
            )


if __name__ == "__main__":
    main()
