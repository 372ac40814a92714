"""For the commands that change a checkpoint directory in place."""

from pathlib import Path
from typing import TYPE_CHECKING

from swaylens.files import write_atomically
from swaylens.remote.errors import SwaylensError

if TYPE_CHECKING:
    from swaylens.remote.detector import Detector


def require_checkpoint_directory(model: str | None) -> None:
    from swaylens.loading.bundled import list_bundled_models

    if not model or not Path(model).is_dir() or model in list_bundled_models():
        raise SwaylensError("--model must be a checkpoint directory, since it is changed; `swaylens export` makes one")


def rewrite_checkpoint(detector: "Detector", checkpoint_directory: Path) -> None:
    from transformers.dynamic_module_utils import custom_object_save

    from swaylens.auto import get_model_class, read_config
    from swaylens.model_cards.writer import refresh_card

    config = read_config(checkpoint_directory)
    config.update({**detector.config.calibration, "scores": detector.config.scores, "audits": detector.config.audits})
    # The checkpoint's code must be the version that reads the config fields written here.
    custom_object_save(get_model_class(config.model_type), checkpoint_directory)
    with write_atomically(checkpoint_directory / "config.json") as temporary_path:
        config.to_json_file(temporary_path)
    refresh_card(config, checkpoint_directory)
