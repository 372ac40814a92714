"""A training run: its output directory, its processes and its trackers."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.state import AcceleratorState
from accelerate.tracking import get_available_trackers
from accelerate.utils import InitProcessGroupKwargs, broadcast_object_list, set_seed

from swaylens.files import lock_output, require_unused_path, wrap_full_disk_errors, write_atomically
from swaylens.remote.devices import get_default_device, has_fast_bf16
from swaylens.remote.errors import SwaylensError
from swaylens.resuming import require_matching_metadata

from ..examples import LabelledExample
from ..recipe import Recipe

STATE_VERSION = 1
_PROCESS_GROUP_TIMEOUT = timedelta(hours=6)
_STATE_DIRECTORY = "training-state"
# Recipe keys that may differ on resume: they do not affect the weights, or the data fingerprint covers them.
_NON_HYPERPARAMETER_KEYS = (
    "text_column",
    "encoding",
    "train",
    "dev",
    "unlabelled",
    "teachers",
    "translations",
    "encoders",
    "search",
    "trackers",
    "save_seconds",
)


@dataclass(frozen=True)
class Run:
    accelerator: Accelerator
    output: Path

    @property
    def state_directory(self) -> Path:
        return self.output / _STATE_DIRECTORY

    def get_state_path(self, stage: str) -> Path:
        return self.state_directory / f"{stage}.safetensors"

    def discard_state(self, stage: str) -> None:
        """Remove a finished stage's weights, once its result has been stored by `load_or_compute_json`."""
        if self.accelerator.is_main_process:
            self.get_state_path(stage).unlink(missing_ok=True)

    def load_or_compute_json(self, name: str, compute: Callable[[], Any] | None) -> Any:
        """A JSON value that the main process computes, the others receive, and a resumed run reads back.

        Without `compute`, a value that has not been stored is None.
        """
        path = self.state_directory / f"{name}.json"
        value = None
        if self.accelerator.is_main_process:
            if compute and not path.exists():
                with write_atomically(path) as temporary_path:
                    temporary_path.write_text(json.dumps(compute()), encoding="utf-8")
            value = json.loads(path.read_bytes()) if path.exists() else None
        return broadcast_object_list([value])[0]

    @contextmanager
    def write_checkpoint(self) -> Iterator[Path]:
        """Yield a staging directory, and on success move its files to `output`, replacing none but this run's own.

        Only the main process may write to the directory.
        """
        staging_directory = self.state_directory / "checkpoint"
        if not self.accelerator.is_main_process:
            yield staging_directory
            return
        # Present if an earlier attempt was interrupted while it moved the files.
        marker_path = self.state_directory / "checkpoint.moving"
        shutil.rmtree(staging_directory, ignore_errors=True)
        try:
            yield staging_directory
            paths = {
                path: self.output / path.relative_to(staging_directory)
                for path in staging_directory.rglob("*")
                if path.is_file()
            }
            if not marker_path.exists() and (conflicts := [path for path in paths.values() if path.exists()]):
                raise SwaylensError(
                    f"{min(conflicts)} appeared during training; move that checkpoint's files out of {self.output}, "
                    "and repeat the command with --resume"
                )
            marker_path.touch()
            for staged_path, output_path in paths.items():
                output_path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copymode(marker_path, staged_path)  # safetensors creates its files with mode 0600.
                staged_path.replace(output_path)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def is_distributed() -> bool:
    return int(os.environ.get("WORLD_SIZE", "1")) > 1


def is_finished(output: Path) -> bool:
    return (output / "config.json").exists() and not (output / _STATE_DIRECTORY).exists()


def validate_output_directory(output: Path, *, resume: bool) -> None:
    """Raise if `output` is in use, unless it holds an unfinished run and `resume` is set."""
    if not (output / _STATE_DIRECTORY).is_dir():
        require_unused_path(output)
    elif not resume:
        raise SwaylensError(f"{output} holds an unfinished run; add --resume, or choose another output")


def read_run_metadata(output: Path) -> dict[str, Any]:
    """The `run.json` of the unfinished run in `output`, or an empty dictionary."""
    path = output / _STATE_DIRECTORY / "run.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def get_hyperparameters(recipe: Recipe) -> dict[str, Any]:
    """The recipe values that determine the weights, without the paths of the corpora."""
    return {name: value for name, value in asdict(recipe).items() if name not in _NON_HYPERPARAMETER_KEYS}


@contextmanager
def start_run(recipe: Recipe, output: Path, documents: Iterable[LabelledExample]) -> Iterator[Run]:
    """Start or resume the run in `output`. Its state is removed once the block has finished."""
    accelerator = _create_accelerator(recipe, output)
    run = Run(accelerator, output)
    run_metadata = {
        "format_version": STATE_VERSION,
        "data": _compute_fingerprint(documents),
        "processes": accelerator.num_processes,
        **get_hyperparameters(recipe),
    }
    # All processes must validate the output directory before the main process writes to it.
    accelerator.wait_for_everyone()
    with _claim_output_directory(run, run_metadata) if accelerator.is_main_process else nullcontext():
        accelerator.wait_for_everyone()
        accelerator.init_trackers(
            "swaylens",
            config={name: str(value) if isinstance(value, list) else value for name, value in run_metadata.items()},
        )
        set_seed(recipe.seed)
        yield run
        accelerator.wait_for_everyone()
    accelerator.end_training()


@contextmanager
def _claim_output_directory(run: Run, run_metadata: dict[str, Any]) -> Iterator[None]:
    """Lock `run.output` against other commands, and remove the training state on success."""
    validate_output_directory(run.output, resume=True)  # A checkpoint may have appeared while the data was loading.
    metadata_path, lock_path = run.state_directory / "run.json", run.state_directory / "run.lock"
    is_state_disposable = False
    try:
        with wrap_full_disk_errors(run.output), lock_output(run.output, lock_path):
            require_matching_metadata(read_run_metadata(run.output), run_metadata, run_name=run.output)
            try:
                with write_atomically(metadata_path) as temporary_path:
                    temporary_path.write_text(json.dumps(run_metadata, indent=2), encoding="utf-8")
                yield
            except SwaylensError:
                # If nothing was trained, free the output directory for a corrected command.
                is_state_disposable = set(run.state_directory.iterdir()) <= {metadata_path, lock_path}
                raise
            is_state_disposable = True
    finally:
        if is_state_disposable:  # After the lock's release, since Windows cannot delete an open file.
            shutil.rmtree(run.state_directory)
            with suppress(OSError):
                run.output.rmdir()


def _create_accelerator(recipe: Recipe, output: Path) -> Accelerator:
    if missing := set(recipe.trackers) - {str(tracker) for tracker in get_available_trackers()}:
        raise SwaylensError(f"the tracker {min(missing)!r} is unknown or not installed")
    device = get_default_device()
    precision = recipe.precision
    if precision == "auto":
        precision = "bf16" if has_fast_bf16(device) else "fp32"
    if precision == "fp16" and device.type == "cpu":
        raise SwaylensError("fp16 training needs a GPU; use bf16 or fp32")
    # Accelerate keeps the first run's precision for the life of the process.
    AcceleratorState._reset_state(reset_partial_state=True)
    backend = "nccl" if device.type == "cuda" else "gloo"
    return Accelerator(
        cpu=device.type == "cpu",
        mixed_precision="no" if precision == "fp32" else precision,
        gradient_accumulation_steps=recipe.accumulation,
        # The others wait while the main process scores dev data or runs SHAP.
        kwargs_handlers=[InitProcessGroupKwargs(backend=backend, timeout=_PROCESS_GROUP_TIMEOUT)]
        if is_distributed()
        else [],
        log_with=list(recipe.trackers) or None,
        project_dir=output / "logs",
    )


def _compute_fingerprint(documents: Iterable[LabelledExample]) -> str:
    digest = hashlib.sha256()
    for document in documents:
        digest.update(json.dumps(document.get_fingerprint_values()).encode())
    return digest.hexdigest()[:16]
