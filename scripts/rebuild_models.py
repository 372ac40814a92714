"""Train, calibrate and score a full set of models to bundle, on all the corpora.

A stopped run continues, and a model that is already trained is only scored again. The teachers need a GPU.
The shipped `en` was made with --without-teachers.
"""

import argparse
import json
import shlex
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from swaylens.cli.main import main as run_swaylens
from swaylens.loading.bundled import ADAPTER_FILE, BUNDLED_DIRECTORY
from swaylens.train.engine.run import is_finished

MODEL_NAMES = ("en", "multi", "large", "genre")
# `native` has the only real text in six languages and the only short texts, so each epoch reads it twice.
ENGLISH_TRAIN = ("ptc2019", "news", "native", "native", "written")
MULTILINGUAL_TRAIN = (*ENGLISH_TRAIN, "slavic", "armpro")
ENGLISH_DEV = ("ptc2019", "news", "native", "parallel")
MULTILINGUAL_DEV = (*ENGLISH_DEV, "slavic", "armpro")
#: Without teachers: each stage's recipe and corpora. A later stage continues the adapter of the one before.
#: `news` would add an hour to `multi`. Repeating a corpus raises its weight.
CONTINUATION_STAGES = {
    "en": {
        "en-continued": ENGLISH_TRAIN,
        "en-rebalanced": ("ptc2019", "news", "news", *("native",) * 6, "written", "written"),
    },
    "multi": {"multi-continued": ("ptc2019", "native", "written", "slavic", "armpro")},
}
UNLABELLED = ("genre", "fallacies")
ENGLISH_TEACHERS = ("en-teacher-0",)
MULTILINGUAL_TEACHERS = ("multi-teacher-0", "multi-teacher-1")
TEST_NAMES = {"ptc2019": "PTC test", "slavic": "Slavic test", "armpro": "ArMPro test"}

type Command = list[str | Path]


class Plan:
    """The `swaylens` commands for each model."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.data: Path = options.data
        self.runs: Path = options.runs
        self.train_options = shlex.split(options.train_options)

    def locate_corpora(self, names: tuple[str, ...]) -> Command:
        return [name if name == "written" else self.data / name for name in names]

    def plan_training(self, name: str, recipe: str, train: tuple[str, ...], *arguments: str | Path) -> list[Command]:
        if is_finished(self.runs / name):
            return []
        command: Command = ["train", "--recipe", recipe, "-o", self.runs / name, "--resume", *arguments]
        command += ["--train", *self.locate_corpora(train), *self.train_options]
        return [command]

    def plan_tagger(self, name: str, recipe: str, *arguments: str | Path) -> list[Command]:
        train, dev = (ENGLISH_TRAIN, ENGLISH_DEV) if name.startswith("en") else (MULTILINGUAL_TRAIN, MULTILINGUAL_DEV)
        return self.plan_training(name, recipe, train, *arguments, "--dev", *self.locate_corpora(dev))

    def plan_teacher(self, name: str) -> list[Command]:
        recipe, _, seed = name.rpartition("-")
        return self.plan_tagger(name, recipe, "--seed", seed)

    def plan_student(self, name: str, teachers: tuple[str, ...]) -> list[Command]:
        arguments: Command = ["--teachers", *(self.runs / teacher for teacher in teachers)]
        return self.plan_tagger(name, f"{name}-student", *arguments, "--unlabelled", *self.locate_corpora(UNLABELLED))

    def plan_continuation(self, name: str) -> list[Command]:
        if name == "genre":
            return self.plan_genre("genre-continued", dev="native")
        # Dev is small, since there is one epoch to choose from and calibration follows.
        dev: Command = ["--dev", self.data / ("native" if name == "en" else "armpro")]
        commands: list[Command] = []
        start_from: Command = []
        for stage_number, (recipe, train) in enumerate(CONTINUATION_STAGES[name].items(), 1):
            run_name = name if stage_number == len(CONTINUATION_STAGES[name]) else recipe
            commands += self.plan_training(run_name, recipe, train, *dev, *start_from)
            start_from = ["--start-from", self.runs / run_name / ADAPTER_FILE]
        return ([] if is_finished(self.runs / name) else commands) + self.plan_tagger_scoring(name)

    def plan_tagger_scoring(self, name: str) -> list[Command]:
        """In int8, as users run the models, except `large`, which would take hours on a CPU."""
        model: Command = ["--model", self.runs / name, "--arithmetic", "auto" if name == "large" else "int8"]
        dev, languages = (ENGLISH_DEV, ["--only-languages", "en"]) if name == "en" else (MULTILINGUAL_DEV, [])
        commands: list[Command] = [["calibrate", *self.locate_corpora(dev), *model, *languages]]
        for corpus in (*dev, "written"):
            save_as = ["--save-as", TEST_NAMES.get(corpus, f"{corpus} test")]
            commands.append(["evaluate", *self.locate_corpora((corpus,)), *model, *save_as, *languages])
        return [*commands, ["audit", self.data / "parallel" / "test.jsonl.gz", *model, "--save-as", "NTREX news"]]

    def plan_genre(self, recipe: str = "genre", dev: str = "genre") -> list[Command]:
        arguments: Command = ["--dev", self.data / dev, "--translations", self.data / "parallel"]
        commands = self.plan_training("genre", recipe, ("genre", "native", "written"), *arguments)
        model: Command = ["--model", self.runs / "genre", "--arithmetic", "int8"]
        commands.append(["calibrate", self.data / "genre", *model])
        for corpus, name in (("genre", "Unseen outlets"), ("genre/core", "CORE"), ("native", "native test")):
            commands.append(["evaluate", self.data / corpus, *model, "--save-as", name])
        return commands

    def copy_best_teacher(self) -> None:
        """`large` is the multilingual teacher with the best dev score."""

        def read_dev_score(name: str) -> float:
            return max(json.loads((self.runs / name / "config.json").read_bytes())["training_record"]["dev_scores"])

        if not is_finished(self.runs / "large"):
            shutil.copytree(self.runs / max(MULTILINGUAL_TEACHERS, key=read_dev_score), self.runs / "large")


def run_commands(commands: list[Command]) -> None:
    for command in commands:
        arguments = list(map(str, command))
        print("swaylens", shlex.join(arguments), flush=True)
        if run_swaylens(arguments):
            raise RuntimeError(f"swaylens {shlex.join(arguments)} failed")


def run_jobs(jobs: list[list[Command]], job_count: int) -> None:
    if job_count == 1:
        return run_commands([command for job in jobs for command in job])
    with ProcessPoolExecutor(job_count, get_context("spawn"), max_tasks_per_child=1) as pool:
        list(pool.map(run_commands, jobs))


def rebuild_with_teachers(plan: Plan, names: list[str], job_count: int) -> None:
    teachers = dict.fromkeys(("en", "multi"), ENGLISH_TEACHERS + MULTILINGUAL_TEACHERS) | {
        "large": MULTILINGUAL_TEACHERS
    }
    untrained_names = [name for name in names if not is_finished(plan.runs / name)]
    jobs = [plan.plan_teacher(name) for name in sorted({t for name in untrained_names for t in teachers.get(name, ())})]
    run_jobs(jobs + ([plan.plan_genre()] if "genre" in names else []), job_count)

    if "large" in names:
        plan.copy_best_teacher()
    jobs = [
        plan.plan_student(name, teachers[name]) + plan.plan_tagger_scoring(name) for name in names if name in teachers
    ]
    run_jobs(jobs, job_count)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="scripts/rebuild-models", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="the directory of the corpora")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(MODEL_NAMES)} (default: all)")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="where to train (default: runs)")
    parser.add_argument("--output", type=Path, default=BUNDLED_DIRECTORY, help="default: the bundled models")
    parser.add_argument("--jobs", type=int, default=1, help="models to train at once (default: 1)")
    parser.add_argument("--train-options", default="", metavar="FLAGS", help="override every recipe, for a trial")
    parser.add_argument("--without-teachers", action="store_true", help="continue release 0.2.0's models, on a CPU")
    options = parser.parse_args(arguments)
    known_names = [name for name in MODEL_NAMES if name != "large" or not options.without_teachers]
    if unknown_names := set(options.names).difference(known_names):
        parser.error(f"NAME must be one of {', '.join(known_names)}, not {min(unknown_names)!r}")
    names, plan = options.names or known_names, Plan(options)
    if options.without_teachers:
        run_jobs([plan.plan_continuation(name) for name in names], options.jobs)
    else:
        rebuild_with_teachers(plan, names, options.jobs)

    for name in names:
        (options.output / name).mkdir(parents=True, exist_ok=True)
        for file_name in ("config.json", ADAPTER_FILE):
            shutil.copyfile(options.runs / name / file_name, options.output / name / file_name)
    print(f"Copied the models to {options.output}. `python -m swaylens.model_cards` rewrites their cards.")


if __name__ == "__main__":
    main()
