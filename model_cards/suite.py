"""The suite as it is published: one repository for each language, and one for genre."""

from copy import deepcopy
from pathlib import Path

from swaylens.auto import read_config
from swaylens.languages import SUITE_LANGUAGES
from swaylens.loading.bundled import BUNDLED_DIRECTORY
from swaylens.remote.configuration_base import SwaylensConfig
from swaylens.remote.errors import SwaylensError
from swaylens.remote.thresholds import get_curve_language
from swaylens.suite import BUNDLED_ROUTES

from .writer import render_card

GENRE = "genre"
CARDS_DIRECTORY = Path(__file__).parent / "cards"


def get_bundled_models_by_route() -> dict[str, str]:
    """The bundled model's name for each language and for genre."""
    return {route: BUNDLED_ROUTES.get(route, BUNDLED_ROUTES["other"]) for route in (*SUITE_LANGUAGES, GENRE)}


def find_models_by_route(directory: Path) -> dict[str, str]:
    """The checkpoints in the subdirectories of `directory` that are named by a language code or `genre`."""
    models_by_route = {
        config_path.parent.name: str(config_path.parent.absolute())  # A relative `en` would name the bundled model.
        for config_path in sorted(directory.glob("*/config.json"))
        if config_path.parent.name == GENRE or len(config_path.parent.name) in (2, 3)
    }
    if not models_by_route:
        raise SwaylensError(
            f"{directory} has no checkpoints in subdirectories named by language, such as {directory / 'en'}"
        )
    return models_by_route


def build_route_config(config: SwaylensConfig, route: str) -> SwaylensConfig:
    """A copy of `config` restricted to the threshold, scores and audits of the language `route`."""
    config = deepcopy(config)
    if route == GENRE:
        return config
    config.threshold, config.language_thresholds = config.get_threshold(route), {}
    default_languages = [route] if config.languages in ([], [route]) else []
    config.scores = {
        name: entry for name, entry in config.scores.items() if (entry["languages"] or default_languages) == [route]
    }
    config.audits = {name: entry for name, entry in config.audits.items() if entry["language"] == route}
    curve_language = get_curve_language(config, route)
    config.precision_curves = {name: curve for name, curve in config.precision_curves.items() if name == curve_language}
    config.languages = [route]
    return config


def render_bundled_cards() -> dict[Path, str]:
    """The expected content of each file in `cards/`."""
    return {
        CARDS_DIRECTORY / f"{route}.md": render_card(
            build_route_config(read_config(BUNDLED_DIRECTORY / name), route), name=f"YOUR-NAME/swaylens-{route}"
        )
        for route, name in get_bundled_models_by_route().items()
    }
