"""Train the papers' systems and the tagger on one budget, and compare them on held-out data.

python benchmarks/papers.py DATA_DIRECTORY OUTPUT_DIRECTORY

DATA_DIRECTORY holds `ptc2019` and `genre`. An interrupted run resumes.
"""

import argparse
import json
from pathlib import Path

import swaylens
from swaylens.cli.process import prepare_process
from swaylens.loading.bundled import list_bundled_models
from swaylens.train.corpora import read_labelled
from swaylens.train.engine.run import is_finished
from swaylens.train.evaluation.scoring import (
    bootstrap_metrics,
    compute_confidence_interval,
    compute_metrics,
    count_matches,
    to_prediction,
    to_reference,
)
from swaylens.train.recipe import load_recipe
from swaylens.train.training import train

# Sized for 2 cores. These replace each paper's encoder, epochs and optimiser hyperparameters.
SHARED_HYPERPARAMETERS = {
    "encoder": "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "layers": 3,
    "window": 256,
    "lora_rank": 16,
    "epochs": 2,
    "learning_rate": 7e-4,
    "schedule": "linear",
    "warmup": 0.08,
    "clip": 1.0,
    "attention_dropout": 0.0,
    "averaging": False,
    "batch_size": 0,
    "classifier_batch_size": 0,
    "batch_tokens": 1024,
    "pretrain_epochs": 0,
    "shap_examples": 20,
    "ablation": True,
}
TRANSLATION = {"translator": "google/flan-t5-base", "translate_limit": 30, "language": "en"}
RUNS = {
    "plain": ("plain", {}),
    "plain-weighted": ("plain", {"class_weights": True}),
    "span-guided": ("span-guided", {}),
    "cascade": ("cascade", {}),
    "tagger": ("tagger", {}),
    "genre-shap": ("genre-shap", TRANSLATION),
}
TECHNIQUE_ROWS = ["plain", "plain-weighted", "span-guided", "cascade/without-keywords", "cascade", "tagger", "en"]
TECHNIQUE_COMPARISONS = [
    ("span-guided", "plain-weighted"),
    ("cascade", "cascade/without-keywords"),
    *(("tagger", baseline) for baseline in ("plain", "span-guided", "cascade")),
]
GENRE_ROWS = ["genre-shap/without-blacklist", "genre-shap", "genre"]
GENRE_COMPARISONS = [("genre-shap", "genre-shap/without-blacklist"), ("genre", "genre-shap")]


def load_or_predict(name, output, documents):
    cache_path = output / f"predictions-{name.replace('/', '-')}.json"
    model = name if name in list_bundled_models() else output / name
    if not cache_path.exists():
        cache_path.write_text(json.dumps([to_prediction(record) for record in swaylens.load(model).stream(documents)]))
    return json.loads(cache_path.read_text())


def print_report(rows, comparisons, output, documents, metric_names):
    references = [to_reference(document) for document in documents]
    print(
        f"\n{len(documents)} articles\n\n| System | {' | '.join(metric_names)} |\n{'|---' * (len(metric_names) + 1)}|"
    )
    scores, bootstrap_samples = {}, {}
    for name in rows:
        predicted = load_or_predict(name, output, documents)
        scores[name], bootstrap_samples[name] = (
            compute_metrics(predicted, references),
            bootstrap_metrics(count_matches(predicted, references)[1]),
        )
        metrics, bounds = scores[name], scores[name]["intervals"]
        cells = [
            f"{metrics[m]:.3f} ({bounds[m][0]:.3f} to {bounds[m][1]:.3f})" if m in bounds else "" for m in metric_names
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    main_metric = metric_names[0]
    print(f"\n| Comparison | Difference in {main_metric} | Paired 95% interval |\n|---|---|---|")
    for first, second in comparisons:
        low, high = compute_confidence_interval(
            bootstrap_samples[first][main_metric] - bootstrap_samples[second][main_metric]
        )
        difference = scores[first][main_metric] - scores[second][main_metric]
        print(f"| {first} against {second} | {difference:+.3f} | {low:+.3f} to {high:+.3f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--train-only", nargs="+", choices=RUNS, help="train these and print no table")
    options = parser.parse_args()
    prepare_process()
    for name in options.train_only or RUNS:
        recipe, recipe_overrides = RUNS[name]
        corpus = options.data / ("genre" if recipe == "genre-shap" else "ptc2019")
        if not is_finished(options.output / name):
            train(
                load_recipe(recipe, **SHARED_HYPERPARAMETERS, **recipe_overrides, train=[str(corpus)]),
                options.output / name,
                resume=True,
            )
    if options.train_only:
        return
    techniques = read_labelled([options.data / "ptc2019"], "test")
    print_report(TECHNIQUE_ROWS, TECHNIQUE_COMPARISONS, options.output, techniques, ["micro_f1", "macro_f1", "span_f1"])
    english = [d for d in read_labelled([options.data / "genre"], "test", genre=True) if d.language == "en"]
    print_report(GENRE_ROWS, GENRE_COMPARISONS, options.output, english, ["macro_f1", "micro_f1"])


if __name__ == "__main__":
    main()
