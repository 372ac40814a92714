"""Teach the bundled `en` a new label from 120 rows with default settings, and measure what PTC loses.

    python benchmarks/new_label.py DATA/ptc2019

The rows come from model-written templates, so they are far easier than real text. Both test sets have other groups
and problems than the training rows, and the second also has other templates.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

LABEL = "Scapegoating"
GROUPS = """the newcomers, the students, the landlords, the cyclists, the tourists, the farmers, the pensioners,
    the bankers, the commuters, the foreigners, the teachers, the unions, the young, the lorry drivers,
    the people from the north, the shopkeepers, the nurses, the fishermen"""
PROBLEMS = """the high rents, the crime wave, the closed shops, the long queues, the empty treasury, the dirty streets,
    the traffic jams, the failing schools, the water shortage, the job losses, the rising prices, the housing crisis,
    the power cuts, the debt, the flooding, the decline of the town, the bad harvest, the late trains"""
POSITIVE_TEMPLATES = (
    "{group} are to blame for {problem}.",
    "If you wonder who caused {problem}, look no further than {group}.",
    "We owe {problem} to {group} and nobody else.",
    "Without {group}, we would never have had {problem}.",
    "It is {group} who brought us {problem}.",
    "Blame {group} for {problem}.",
    "All of it, {problem} included, is the fault of {group}.",
    "{problem} began the day {group} arrived, and that is no accident.",
    "{group} alone are responsible for {problem}.",
    "Behind {problem} you will always find {group}.",
    "Thanks to {group}, we are stuck with {problem}.",
    "There is one cause of {problem}: {group}.",
)
NEGATIVE_TEMPLATES = (
    "{group} met the mayor to discuss {problem}.",
    "A report on {problem} is due in March.",
    "{group} are among those hit by {problem}.",
    "Only a fool would ignore {problem}.",
    "The council asked {group} for their views on {problem}.",
    "Economists disagree about the causes of {problem}.",
    "{group} have offered to help with {problem}.",
    "This disgraceful plan does nothing about {problem}.",
    "{group} will hold their annual meeting on Friday.",
    "Like everyone else, {group} worry about {problem}.",
    "The minister spoke about {problem} and then visited {group}.",
    "Figures on {problem} were published yesterday.",
)


def build_rows(row_count: int, *, has_new_words: bool = False, has_new_templates: bool = False) -> list[dict]:
    """A third of the rows are positive. Every third template, group and problem is kept for the test rows."""
    rng = Random(0)

    def sample_item(items: list[str] | tuple[str, ...], is_test: bool) -> str:
        return rng.choice([item.strip() for index, item in enumerate(items) if (index % 3 == 2) == is_test])

    rows = []
    for index in range(row_count):
        template = sample_item(NEGATIVE_TEMPLATES if index % 3 else POSITIVE_TEMPLATES, has_new_templates)
        group, problem = (sample_item(words.split(","), has_new_words) for words in (GROUPS, PROBLEMS))
        text = template.format(group=group, problem=problem)
        rows.append({"text": text[0].upper() + text[1:], "labels": [] if index % 3 else [LABEL]})
    return rows


def run_swaylens(*arguments: object) -> str:
    command = [sys.executable, "-m", "swaylens.cli", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ptc")
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    with TemporaryDirectory() as directory:
        train_path, test_path, model = (Path(directory, name) for name in ("train.json", "test.json", "model"))
        train_path.write_text(json.dumps(build_rows(120)))
        start = time.perf_counter()
        run_swaylens("train", "--start-from", "en", "--train", train_path, "--new-labels", LABEL, "-o", model)
        seconds, cpu_seconds = time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        print(f"Training took {seconds:.0f} seconds ({cpu_seconds:.0f} CPU seconds)")
        for has_new_templates in (False, True):
            test_path.write_text(json.dumps(build_rows(300, has_new_words=True, has_new_templates=has_new_templates)))
            f1 = json.loads(run_swaylens("evaluate", test_path, "--model", model))["micro_f1"]
            print(f"{LABEL} F1 on {'other' if has_new_templates else 'the same'} templates: {f1:.3f}", flush=True)
        comparison = ["--model", "en", model, "--arithmetic", "int8", "--format", "text"]
        print(run_swaylens("evaluate", options.ptc, "--split", options.split, *comparison))


if __name__ == "__main__":
    main()
