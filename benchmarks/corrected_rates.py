"""Coverage of the corrected and uncorrected 95% intervals, on labelled articles resampled into corpora.

    swaylens predict NEWS/dev.jsonl.gz NEWS/test.jsonl.gz -o news.jsonl
    python benchmarks/corrected_rates.py news.jsonl NEWS/dev.jsonl.gz NEWS/test.jsonl.gz --by lean --reference center

    python benchmarks/corrected_rates.py --write-rows ptc-rows.jsonl PTC
    swaylens predict ptc-rows.jsonl -o ptc.jsonl
    python benchmarks/corrected_rates.py ptc.jsonl ptc-rows.jsonl

The labelled articles are the population, and their labels stand for a reviewer's. Each draw resamples them into a
corpus, samples validation articles as `swaylens sample` does, and estimates rates with the report's own code.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from swaylens.reports.analysis import ALL, Analysis, ReportOptions
from swaylens.reports.correction import ValidationSample
from swaylens.reports.intervals import WORDS_PER_RATE, estimate_rate, estimate_ratio
from swaylens.reports.labelled_rows import read_labelled_rows
from swaylens.reports.sampling import draw_stratified_indices
from swaylens.techniques import LABELS

METHODS = ("corrected", "uncorrected", "sample alone")


def write_rows(corpus_directory, output_path):
    from swaylens.train.corpora import read_labelled

    with output_path.open("x", encoding="utf-8") as output:
        for split in ("dev", "test"):
            for document in read_labelled([corpus_directory], split):
                row = {"id": document.id, "language": document.language, "text": document.text}
                row["spans"] = [annotation._asdict() for annotation in document.annotations]
                print(json.dumps(row | {"known_labels": sorted(document.known_labels)}), file=output)


def select_rows(population, indices):
    return replace(population, **{name: getattr(population, name)[indices] for name in population.__match_args__})


def estimate_draw(corpus, masks, validated):
    """Each method's `RateEstimate` for each group in `masks`. The sample alone is the same estimator with lambda 0."""
    sample = select_rows(corpus, validated)
    estimates = {}
    for name, mask in masks.items():
        rows = np.flatnonzero(mask[validated])
        uncorrected = estimate_rate(corpus.model_counts[mask], corpus.model_word_counts[mask])
        sample_alone = replace(sample, model_counts=0 * sample.model_counts).correct_rate(uncorrected, rows)
        estimates[name] = sample.correct_rate(uncorrected, rows), uncorrected, sample_alone
    return estimates


@np.errstate(divide="ignore", invalid="ignore")
def simulate(population: ValidationSample, masks, options):
    """Return each target's true values, and its intervals as (draws, methods, value and bounds, techniques)."""
    expected = {
        name: WORDS_PER_RATE * population.label_counts[mask].sum(0) / population.labelled_word_counts[mask].sum()
        for name, mask in masks.items()
    }
    compared_names = [name for name in masks if options.reference and name not in (ALL, options.reference)]
    expected |= {
        f"{name} / {options.reference}": expected[name] / expected[options.reference] for name in compared_names
    }
    rng, intervals = np.random.default_rng(options.seed), defaultdict(list)
    for _ in range(options.draws):
        indices = rng.integers(len(population.weights), size=options.corpus_size)
        corpus_masks = {name: mask[indices] for name, mask in masks.items()}
        validated = draw_stratified_indices(len(indices), options.sample_size, list(corpus_masks.values()), rng)
        estimates = estimate_draw(select_rows(population, indices), corpus_masks, validated)
        for name, rates in estimates.items():
            intervals[name].append([rate.compute_interval() for rate in rates])
        for name in compared_names:
            ratios = map(estimate_ratio, estimates[name], estimates[options.reference])
            intervals[f"{name} / {options.reference}"].append(list(ratios))
    return expected, {name: np.array(values) for name, values in intervals.items()}


@np.errstate(divide="ignore", invalid="ignore")
def print_results(labels, expected, intervals):
    print("| Target | Labels' value | Intervals | " + " | ".join(f"Coverage, {name}" for name in METHODS), end=" | ")
    print("Median width, corrected | Median width, sample alone |\n" + "|---" * 8 + "|")
    worst_coverages = []
    for name, values in intervals.items():
        lower, upper = values[:, :, 1], values[:, :, 2]
        interval_counts = (~np.isnan(upper)).sum(0)
        coverage = ((lower <= expected[name]) & (expected[name] <= upper)).sum(0) / interval_counts
        for column, label in enumerate(labels):
            if not interval_counts[0, column] or not np.isfinite(expected[name][column]):
                continue
            worst_coverages.append((coverage[0, column], f"{name}, {label}"))
            if ALL in (name, label):
                widths = np.nanmedian((upper - lower)[:, [0, 2], column], axis=0)
                cells = [f"{name}, {label}", f"{expected[name][column]:.2f}", str(interval_counts[0, column])]
                cells += [f"{value:.1%}" for value in coverage[:, column]] + [f"{width:.2f}" for width in widths]
                print("| " + " | ".join(cells) + " |")
    print(f"\nLowest corrected coverage of {len(worst_coverages)} targets, with each technique in each group:")
    for value, name in sorted(worst_coverages)[:5]:
        print(f"  {value:.1%}  {name}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("findings", type=Path, help="output of predict or, with --write-rows, a corpus directory")
    parser.add_argument("labels", type=Path, nargs="*", help="the same articles, fully labelled")
    parser.add_argument("--write-rows", type=Path, metavar="OUT", help="write the corpus's dev and test splits as rows")
    parser.add_argument("--by", help="also measure each group of this column, and stratify by it")
    parser.add_argument("--reference", help="also measure each group's ratio to this one")
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--corpus-size", type=int, default=1000)
    parser.add_argument("--sample-size", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.write_rows:
        return write_rows(options.findings, options.write_rows)

    rows = read_labelled_rows(options.labels, "labels")
    techniques = [label for label in LABELS if all(row.is_known(label) for row in rows)]
    report_options = ReportOptions(by=options.by or (), techniques=techniques, validation=options.labels)
    analysis = Analysis(options.findings, report_options)
    population, sample_rows = analysis.calculator.validation, analysis.calculator.validation_rows
    groups = [analysis.overall, *(group for comparison in analysis.comparisons for group in comparison.groups)]
    masks = {
        group.name: np.isin(range(len(population.weights)), sample_rows[group.article_indices]) for group in groups
    }
    print(f"{len(population.weights)} labelled articles, {len(techniques)} techniques, {options.draws} draws\n")
    print_results(analysis.labels, *simulate(population, masks, options))


if __name__ == "__main__":
    main()
