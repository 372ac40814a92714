"""Learn a technique that was held out of PTC from few examples: swaylens against SetFit and the stock Trainer.

    pip install setfit
    python benchmarks/few_shot.py DATA/ptc2019 runs/few-shot

The bundled models have seen every technique, so the first run trains a small tagger on PTC without this one, and keeps
it in the runs directory. swaylens and the Trainer both start from it. Each system gets the same training lines, and its
time covers loading, training and, for swaylens, saving and its report.
"""

import argparse
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import setfit
import torch
import transformers
from datasets import Dataset
from sklearn.metrics import average_precision_score, f1_score

import swaylens
from swaylens.cli.process import keep_freed_memory
from swaylens.findings import get_threshold
from swaylens.train import fine_tune
from swaylens.train.corpora import read_labelled
from swaylens.train.engine.run import is_finished
from swaylens.train.evaluation.scoring import compute_confidence_interval
from swaylens.train.recipe import load_recipe

# The commonest technique that is not a matter of a few words.
LABEL = "Doubt"
TEST_NEGATIVES_PER_POSITIVE = 3
SETFIT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The paper's 20 pairs of each kind per example give 80, 320 and 1,280 steps. Two cores cannot take the last two.
SETFIT_ITERATION_COUNT, SETFIT_MAX_STEP_COUNT = 20, 150
# The Trainer's default of 3 epochs would be 12 steps at the smallest size.
TRAINER_MIN_STEP_COUNT = 40

type Lines = list[tuple[str, bool]]
#: From texts to their scores and decisions.
type Predictor = Callable[[list[str]], tuple[np.ndarray, np.ndarray]]


def train_base(ptc: str, output_directory: Path) -> None:
    """One epoch on the lines that have another technique."""
    train, dev = (
        [
            {"text": d.text, "language": "en", "spans": [a._asdict() for a in d.annotations if a.label != LABEL]}
            for d in read_labelled([ptc], split)
        ]
        for split in ("train", "dev")
    )
    recipe = load_recipe("en")
    options = {"encoder": recipe.encoder, "layers": recipe.layers, "epochs": 1, "batch_tokens": 1024}
    fine_tune(train, output_directory, start_from="", dev=dev[:10], labelled_only=True, resume=True, **options)


def sample_lines(ptc: str, split: str, seed: int) -> tuple[list[str], list[str]]:
    """The lines with `LABEL` and those without, each in random order."""
    lines = [
        (paragraph.text, LABEL in labels)
        for document in read_labelled([ptc], split)
        for paragraph, labels in zip(document.paragraphs, document.get_paragraph_labels(), strict=True)
    ]
    Random(seed).shuffle(lines)
    return [text for text, label in lines if label], [text for text, label in lines if not label]


def train_swaylens(lines: Lines, base: Path, directory: Path) -> Predictor:
    rows = [{"text": text, "labels": [LABEL] * label} for text, label in lines]
    detector = fine_tune(rows, directory / "model", start_from=base)

    def predict(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        index = detector.config.labels.index(LABEL)
        scores = np.array(
            [max((s.labels[index] for s in segments), default=0) for _, segments in detector.score_documents(texts)]
        )
        return scores, scores >= get_threshold(detector(""), LABEL)

    return predict


def train_setfit(lines: Lines, base: Path, directory: Path) -> Predictor:
    model = setfit.SetFitModel.from_pretrained(SETFIT_MODEL)
    step_count = 2 * SETFIT_ITERATION_COUNT * len(lines) // 16
    arguments = setfit.TrainingArguments(
        str(directory),
        batch_size=16,
        num_iterations=SETFIT_ITERATION_COUNT,
        max_steps=SETFIT_MAX_STEP_COUNT if step_count > SETFIT_MAX_STEP_COUNT else -1,
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
    )
    dataset = Dataset.from_list([{"text": text, "label": int(label)} for text, label in lines])
    trainer = setfit.Trainer(model=model, args=arguments, train_dataset=dataset)
    # SetFit 1.2 sets its batch size after transformers has cached the default of 8, so it would see half of the pairs.
    trainer.st_trainer._train_batch_size = 16
    trainer.train()
    return lambda texts: decide(np.asarray(model.predict_proba(texts, as_numpy=True))[:, 1])


def train_stock_trainer(lines: Lines, base: Path, directory: Path) -> Predictor:
    transformers.set_seed(0)
    detector = swaylens.load_checkpoint(base)
    model = transformers.AutoModelForSequenceClassification.from_config(detector.config.encoder_config)
    model.base_model.load_state_dict(detector.model.backbone.state_dict())

    def tokenize(text: str) -> dict:
        return dict(detector.tokenizer(text, truncation=True, max_length=256))

    arguments = transformers.TrainingArguments(
        str(directory),
        max_steps=max(3 * len(lines) // 8, TRAINER_MIN_STEP_COUNT),
        save_strategy="no",
        train_sampling_strategy="group_by_length",
        disable_tqdm=True,
    )
    examples = [{**tokenize(text), "labels": int(label)} for text, label in lines]
    trainer = transformers.Trainer(model, arguments, train_dataset=examples, processing_class=detector.tokenizer)
    trainer.train()
    return lambda texts: decide(
        torch.tensor(trainer.predict([*map(tokenize, texts)]).predictions).softmax(1)[:, 1].numpy()
    )


def decide(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return scores, scores >= 0.5


SYSTEMS = {"swaylens": train_swaylens, "SetFit": train_setfit, "Trainer": train_stock_trainer}


def format_difference(y_true: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> str:
    samples = np.random.default_rng(0).integers(len(y_true), size=(1000, len(y_true)))
    first, second = (
        2 * (y_true & y)[samples].sum(1) / (y_true[samples].sum(1) + y[samples].sum(1)) for y in (ours, theirs)
    )
    low, high = compute_confidence_interval(first - second)
    return f"{f1_score(y_true, ours) - f1_score(y_true, theirs):+.2f} ({low:+.2f} to {high:+.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ptc")
    parser.add_argument("runs", type=Path)
    parser.add_argument("--sizes", nargs="+", type=int, default=[16, 64, 256], help="examples of each class")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--split", default="test")
    parser.add_argument("--seed", type=int, default=0, help="of the sample of training lines")
    options = parser.parse_args()
    keep_freed_memory()
    if not is_finished(base := options.runs / "base"):
        train_base(options.ptc, base)
    positives, negatives = sample_lines(options.ptc, options.split, 0)
    texts = positives + negatives[: TEST_NEGATIVES_PER_POSITIVE * len(positives)]
    y_true = np.arange(len(texts)) < len(positives)
    positives, negatives = sample_lines(options.ptc, "train", options.seed)
    print(f"{len(texts)} {options.split} lines, {y_true.sum()} with {LABEL}\n")
    print("| Examples a class | System | F1 | Our lead (95% interval) | Average precision | Seconds | CPU seconds |")
    print("|---|---|---|---|---|---|---|")
    for size in options.sizes:
        lines = [(text, True) for text in positives[:size]] + [(text, False) for text in negatives[:size]]
        decisions = {}
        for name in options.systems:
            with TemporaryDirectory() as directory, redirect_stdout(sys.stderr):
                start, cpu_start = time.perf_counter(), time.process_time()
                predict = SYSTEMS[name](lines, base, Path(directory))
                seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
                scores, decisions[name] = predict(texts)
            is_peer = name != "swaylens" and "swaylens" in decisions
            difference = format_difference(y_true, decisions["swaylens"], decisions[name]) if is_peer else ""
            print(
                f"| {size} | {name} | {f1_score(y_true, decisions[name]):.2f} | {difference} "
                f"| {average_precision_score(y_true, scores):.2f} | {seconds:.0f} | {cpu_seconds:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
