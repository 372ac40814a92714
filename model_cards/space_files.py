"""The files of the Space. swaylens is not on PyPI, so the Space includes a copy of the package."""

import json
import shutil
from importlib.metadata import requires, version
from importlib.resources import files
from pathlib import Path

from huggingface_hub import SpaceCardData

# onnxruntime has no build for a later version.
_PYTHON_VERSION = "3.14"
_TRAINING_REQUIREMENTS = ("accelerate", "datasets", "evaluate", "optuna", "peft")
# These are subdirectories of the package in a wheel, but its siblings in an editable install.
_INCLUDED_PACKAGES = ("formats", "reports", "space")
_EXCLUDED_PACKAGES = ("cli", "model_cards", "train")


def write_space_files(output_directory: Path, routes: dict[str, str], *, arithmetic: str) -> None:
    """Write the Space's repository. `routes` maps each language, and "genre", to a model's repository id."""
    package_directory = output_directory / "swaylens"
    _copy_package("swaylens", package_directory, "bundled", *_INCLUDED_PACKAGES, *_EXCLUDED_PACKAGES)
    for name in _INCLUDED_PACKAGES:
        _copy_package(f"swaylens.{name}", package_directory / name)
    (package_directory / "space" / "hosted.py").rename(output_directory / "app.py")
    (output_directory / "suite.json").write_text(
        json.dumps({"routes": routes, "arithmetic": arithmetic}, indent=2) + "\n", encoding="utf-8"
    )

    requirements = [
        line
        for line in requires("swaylens") or ()
        if "extra" not in line and not line.startswith(_TRAINING_REQUIREMENTS)
    ]
    (output_directory / "requirements.txt").write_text("\n".join(requirements) + "\n", encoding="utf-8")
    metadata = SpaceCardData(
        title="swaylens",
        sdk="gradio",
        sdk_version=version("gradio"),
        python_version=_PYTHON_VERSION,
        app_file="app.py",
        license="apache-2.0",
        models=sorted(set(routes.values())),
    )
    (output_directory / "README.md").write_text(
        f"---\n{metadata.to_yaml()}\n---\n\nFinds persuasion techniques in news, and explains them with SHAP.\n\n"
        "If the models are private, add a read token as the secret `HF_TOKEN` in this Space's settings.\n",
        encoding="utf-8",
    )


def _copy_package(package_name: str, destination: Path, *excluded_names: str) -> None:
    shutil.copytree(
        str(files(package_name)), destination, ignore=shutil.ignore_patterns("__pycache__", *excluded_names)
    )
