"""The Jinja environment that the HTML writer and the rates page share."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from swaylens.remote.thresholds import get_label_metrics
from swaylens.techniques import TECHNIQUES

from . import highlighting

_ASSETS_DIRECTORY = Path(__file__).parent / "assets"


@cache
def get_environment(*template_directories: Path) -> Environment:
    """Return an environment that loads templates from `template_directories` and from this package's assets."""
    environment = Environment(
        loader=FileSystemLoader([*template_directories, _ASSETS_DIRECTORY]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.globals.update(highlighting=highlighting, get_label_metrics=get_label_metrics, TECHNIQUES=TECHNIQUES)
    environment.filters["group_index"] = highlighting.get_group_index
    return environment
