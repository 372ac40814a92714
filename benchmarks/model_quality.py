"""A tagger's scores on short texts and on the techniques' own examples, which its config does not store.

python benchmarks/model_quality.py DATA --taggers en multi
"""

import argparse
from pathlib import Path

import swaylens
from swaylens.techniques import TECHNIQUES
from swaylens.train.corpora import read_labelled
from swaylens.train.metric import evaluate_records


def print_tagger_figures(name, data, arithmetic):
    detector = swaylens.load(name, arithmetic=arithmetic)
    documents = [d for d in read_labelled([data / "native"], "test") if detector.config.supports_language(d.language)]
    pairs = list(zip(detector(documents), documents, strict=True))
    subsets = {
        "headlines and posts in English": lambda d: d.columns["kind"] == "short" and d.language == "en",
        "headlines and posts in the other eight": lambda d: d.columns["kind"] == "short" and d.language != "en",
        "all texts in the other eight": lambda d: d.language != "en",
    }
    for subset_name, is_member in subsets.items():
        if subset := [pair for pair in pairs if is_member(pair[1])]:
            scores = evaluate_records(*zip(*subset, strict=True))
            figures = ", ".join(f"{key} {scores[key]:.3f}" for key in ("micro_f1", "macro_f1", "micro_recall"))
            print(f"{name}, native test, {subset_name}: {figures}")
    records = detector([{"text": technique.example, "language": "en"} for technique in TECHNIQUES.values()])
    missed = [
        label
        for label, record in zip(TECHNIQUES, records, strict=True)
        if label not in [finding["label"] for finding in record["paragraphs"][0]["techniques"]]
    ]
    print(f"{name} finds {len(TECHNIQUES) - len(missed)} of the techniques' examples; it misses {missed}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--taggers", nargs="*", default=[])
    parser.add_argument("--arithmetic", default="int8")
    options = parser.parse_args()
    for name in options.taggers:
        print_tagger_figures(name, options.data, options.arithmetic)


if __name__ == "__main__":
    main()
