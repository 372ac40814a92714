"""Random hyperparameter search with Optuna. Each trial is an ordinary, resumable training run."""

import json
import logging
import shutil
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from swaylens.files import require_unused_path, write_atomically
from swaylens.remote.errors import SwaylensError
from swaylens.resuming import require_matching_metadata

from .engine.run import is_distributed, is_finished
from .recipe import Recipe
from .training import train

logger = logging.getLogger(__name__)

_JOURNAL = "trials.journal"
_DEFAULT_SPACE = {"dropout": [0.0, 0.1, 0.2], "warmup": [0.0, 0.08], "weight_decay": [0.0, 0.01, 0.1]}


def search(recipe: Recipe, output: Path, *, trial_count: int, resume: bool = False) -> dict[str, Any]:
    """Run until `trial_count` trials have finished. Keeps the best one's checkpoint, and its recipe as `best.toml`."""
    if is_distributed():
        raise SwaylensError("a search runs in one process")
    rates = {"low": recipe.max_learning_rate / 5, "high": recipe.max_learning_rate * 3, "log": True}
    space = _build_distributions(recipe.search or {"learning_rate": rates, **_DEFAULT_SPACE})
    study, recipe = _open_study(recipe, output, resume)
    while len(study.get_trials(states=[TrialState.COMPLETE])) < trial_count:
        if not (running := study.get_trials(states=[TrialState.RUNNING])):
            # Seeding by trial index samples the same trials with and without a resume.
            study.sampler = optuna.samplers.RandomSampler(seed=(recipe.seed + len(study.trials)) % 2**32)
            study.ask(space)
            continue
        trial = running[0]
        trial_directory = output / f"trial-{trial.number}"
        if not is_finished(trial_directory):
            train(replace(recipe, **trial.params), trial_directory, resume=True)
        training_record = json.loads((trial_directory / "config.json").read_bytes())["training_record"]
        score = training_record["dev_scores"][training_record["best_epoch"] - 1]
        logger.info("Trial %d: dev score %.4f with %s", trial.number, score, trial.params)
        study.tell(trial.number, score)
        for other in study.trials:
            if other.number != study.best_trial.number:
                shutil.rmtree(output / f"trial-{other.number}", ignore_errors=True)
    best = study.best_trial
    with write_atomically(output / "best.toml") as temporary_path:
        temporary_path.write_text(_format_toml(replace(recipe, **best.params)), encoding="utf-8")
    return {"checkpoint": str(output / f"trial-{best.number}"), "dev_score": best.value, "settings": best.params}


def _open_study(recipe: Recipe, output: Path, resume: bool) -> tuple[optuna.Study, Recipe]:
    """Also returns the recipe, with the values that the search started with for those that follow the data."""
    journal = output / _JOURNAL
    if not journal.exists():
        require_unused_path(output)
    elif not resume:
        raise SwaylensError(f"{output} holds a search; add --resume, or choose another output")
    output.mkdir(parents=True, exist_ok=True)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage = JournalStorage(JournalFileBackend(str(journal), lock_obj=JournalFileOpenLock(str(journal))))
    study = optuna.create_study(study_name="swaylens", storage=storage, direction="maximize", load_if_exists=True)
    stored = study.user_attrs.get("recipe", {})
    recipe = replace(recipe, **{n: getattr(recipe, n) or stored.get(n, 0) for n in ("epochs", "batch_tokens")})
    require_matching_metadata(stored, asdict(recipe), run_name=output)
    study.set_user_attr("recipe", asdict(recipe))
    return study, recipe


def _build_distributions(space: dict[str, Any]) -> dict[str, optuna.distributions.BaseDistribution]:
    option_types = {option.name: option.type for option in fields(Recipe)}
    distributions: dict[str, optuna.distributions.BaseDistribution] = {}
    for name, values in space.items():
        match values:
            case [_, *_] if name in option_types:
                distributions[name] = optuna.distributions.CategoricalDistribution(values)
            case {"low": int() | float() as low, "high": int() | float() as high} if (
                name in option_types and low <= high
            ):
                distribution_class: Any = getattr(
                    optuna.distributions, "IntDistribution" if option_types[name] is int else "FloatDistribution"
                )
                distributions[name] = distribution_class(low, high, log=values.get("log", False))
            case _:
                raise SwaylensError(f"search.{name} must be a recipe key, with a list of values or {{low, high, log}}")
    return distributions


def _format_toml(recipe: Recipe) -> str:
    values = {name: value for name, value in asdict(recipe).items() if not isinstance(value, dict)}
    values |= {f"encoders.{language}": name for language, name in recipe.encoders.items()}
    return "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())
