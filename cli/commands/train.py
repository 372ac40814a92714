"""`swaylens train`, `pretrain` and `search`"""

import argparse
import json
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any, get_origin

from swaylens.remote.errors import SwaylensError
from swaylens.train.recipe import ENCODER_KEYS, Recipe, list_recipes, load_recipe
from swaylens.train.systems import DEFAULT_SYSTEM

from ..options import Subparsers, add_command, parse_positive_int

_PRETRAIN_KEYS = (
    *("encoder", "layers", "window", "epochs", "learning_rate", "schedule", "warmup", "weight_decay", "clip"),
    *("batch_tokens", "batch_size", "accumulation", "precision", "seed", "trackers", "save_seconds"),
    *("text_column", "encoding"),
)


def register_commands(commands: Subparsers) -> None:
    recipe_keys = [option.name for option in fields(Recipe) if get_origin(option.type) is not dict]
    recipes = f"{', '.join(name for name in list_recipes() if name != 'pretrain')} or a TOML file"

    parser = add_command(commands, "train", "train a model from a recipe, or fine-tune a checkpoint")
    parser.add_argument("--recipe", help=f"{recipes} (default: tagger, or what --start-from is)")
    parser.add_argument("--semeval", type=Path, metavar="BUNDLE", help="train every language of a SemEval-2023 bundle")
    parser.add_argument(
        "--pretrain-on-test", action="store_true", help="with --semeval: also pretrain on the test articles' text"
    )
    _add_recipe_options(parser, recipe_keys)
    parser.set_defaults(run=run_train)

    parser = add_command(commands, "pretrain", "continue an encoder's masked language modelling on your articles")
    parser.add_argument("unlabelled", nargs="+", metavar="INPUT", help="articles, as for predict")
    parser.add_argument("--recipe", default="pretrain", help="a TOML file")
    _add_recipe_options(parser, _PRETRAIN_KEYS)
    parser.set_defaults(run=run_pretrain)

    parser = add_command(commands, "search", "search hyperparameters at random")
    parser.add_argument("--recipe", help=f"{recipes}; its [search] table is the space")
    parser.add_argument("--trials", type=parse_positive_int, default=10, help="trials to finish (default: 10)")
    _add_recipe_options(parser, recipe_keys)
    parser.set_defaults(run=run_search)


def run_train(options: argparse.Namespace) -> None:
    recipe = _build_recipe(options)
    if options.semeval and (recipe.train or recipe.dev):
        raise SwaylensError("--semeval supplies the data: omit --train and --dev")
    if options.pretrain_on_test and not options.semeval:
        raise SwaylensError("--pretrain-on-test applies only to --semeval")

    from swaylens.auto import read_config
    from swaylens.model_cards.writer import refresh_card
    from swaylens.train.training import train

    if options.semeval:
        from swaylens.train.semeval_training import train_semeval_languages

        for checkpoint_directory in train_semeval_languages(
            recipe, options.semeval, options.output, resume=options.resume, pretrain_on_test=options.pretrain_on_test
        ):
            refresh_card(read_config(checkpoint_directory), checkpoint_directory)
    elif detector := train(recipe, options.output, resume=options.resume):
        refresh_card(detector.config, options.output)


def run_pretrain(options: argparse.Namespace) -> None:
    recipe = _build_recipe(options)

    from swaylens.train.pretraining import pretrain

    pretrain(recipe, options.output, resume=options.resume)


def run_search(options: argparse.Namespace) -> None:
    recipe = _build_recipe(options)

    from swaylens.train.search import search

    print(json.dumps(search(recipe, options.output, trial_count=options.trials, resume=options.resume)))


def _add_recipe_options(parser: argparse.ArgumentParser, names: Collection[str]) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, help="new directory to write to")
    parser.add_argument("--resume", action="store_true", help="resume the unfinished run in that directory")
    group = parser.add_argument_group("recipe options", "These override the recipe. Defaults apply to keys it omits.")
    for option in fields(Recipe):
        if option.name not in names:
            continue
        argument_kwargs: dict[str, Any] = {"help": option.metadata["help"]}
        if get_origin(option.type) is list:
            argument_kwargs |= {"nargs": "+", "action": "extend"}
        elif option.type is bool:
            argument_kwargs["action"] = argparse.BooleanOptionalAction
        else:
            argument_kwargs |= {
                "type": option.type,
                "choices": list(filter(None, option.metadata.get("choices", ()))) or None,
            }
            argument_kwargs["help"] += f" (default: {option.default})" if option.default else ""
        group.add_argument("--" + option.name.replace("_", "-"), **argument_kwargs)


def _build_recipe(options: argparse.Namespace) -> Recipe:
    flag_values = {option.name: getattr(options, option.name, None) for option in fields(Recipe)}
    overrides: dict[str, Any] = {name: value for name, value in flag_values.items() if value is not None}
    if "start_from" in overrides:
        if overrides.keys() & ENCODER_KEYS:
            raise SwaylensError("--start-from supplies the encoder: omit --encoder, --layers and --intermediate-size")
        overrides.setdefault("pretrain_epochs", 0)
        if not options.recipe:
            return Recipe(**overrides)
    return load_recipe(options.recipe or DEFAULT_SYSTEM, **overrides)
