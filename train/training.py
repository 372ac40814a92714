"""From a recipe to a finished checkpoint."""

import logging
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import Tensor

from swaylens.loading.bundled import ADAPTER_FILE, BUNDLED_DIRECTORY, list_bundled_models
from swaylens.loading.checkpoints import load_checkpoint, read_config_dict, resolve_model_path
from swaylens.remote.errors import SwaylensError
from swaylens.remote.torch_detector import TorchDetector

from .corpora.discovery import Source, read_test_documents
from .data import TrainingData, build_read_options, load_data, read_unlabelled
from .engine.distillation import list_distilled_labels
from .engine.run import get_hyperparameters, read_run_metadata, start_run, validate_output_directory
from .engine.stages import Stages, TrainingResult
from .evaluation.fine_tuning_report import build_fine_tuning_report
from .examples import LabelledExample
from .leakage import HeldOutTexts
from .pretraining import pretrain_encoder
from .recipe import ENCODER_KEYS, Recipe
from .schedule import fill_schedule
from .systems import DEFAULT_SYSTEM, get_system_name, list_unsupported_options

logger = logging.getLogger(__name__)

# Release 0.2.0 stored `start_from` without its revision.
_RELEASE_0_2_MODELS = {
    "en": "en@ca276991e5de1b10",
}


def train(
    recipe: Recipe, output: str | Path, *, resume: bool = False, sources: Mapping[str, Sequence[Source]] | None = None
) -> TorchDetector | None:
    """Train, calibrate and save to `output`. Returns the detector in the main process, else None.

    `sources` is as for `load_data`.
    """
    output = Path(output)
    validate_output_directory(output, resume=resume)
    stored_metadata = read_run_metadata(output)
    recipe = replace(recipe, start_from=_resolve_initial_revision(recipe.start_from, stored_metadata))
    initial_checkpoint = recipe.start_from and (recipe.start_from.removesuffix(ADAPTER_FILE) or ".")
    initial_detector = load_checkpoint(initial_checkpoint, device="cpu") if initial_checkpoint else None
    default_system = get_system_name(initial_detector.config.model_type) if initial_detector else DEFAULT_SYSTEM
    recipe = replace(recipe, system=recipe.system or default_system)
    _validate_recipe(recipe, initial_detector)
    extra_labels = initial_detector.config.labels if initial_detector else []
    data = load_data(recipe, extra_labels=extra_labels, sources=sources)
    recipe = replace(recipe, encoder=recipe.select_encoder(data.languages))
    recipe, run_recipe, initial_adapter = _resolve_initial_adapter(recipe, initial_detector, stored_metadata)
    training_record: dict[str, Any] = {"corpora": []}
    initial_record = initial_detector.config.training_record if initial_detector else {}
    # The terms of the initial checkpoint's training data also apply to the new weights.
    _add_corpora(training_record, initial_record.get("corpora", []))
    _add_corpora(training_record, [corpus.build_summary() for corpus in data.corpora])
    if recipe.teachers:
        data = _add_teacher_data(recipe, data, training_record)
    has_default_schedule = not (recipe.epochs or recipe.batch_tokens or recipe.batch_size or recipe.learning_rate)
    recipe, run_recipe = (fill_schedule(entry, data, stored_metadata) for entry in (recipe, run_recipe))
    training_record["recipe"] = get_hyperparameters(recipe)
    if initial_detector:
        # Older checkpoints lack `intermediate_size`, and those from another trainer have no recipe.
        initial_recipe = {"encoder": None, "layers": 0, "intermediate_size": 0} | initial_record.get("recipe", {})
        training_record["recipe"] |= {name: initial_recipe[name] for name in ENCODER_KEYS}
        training_record["parent"] = _describe_parent(recipe.start_from, initial_detector)
    if initial_record.get("is_encoder_local") if initial_detector else Path(recipe.encoder).exists():
        training_record["is_encoder_local"] = True

    teachers = [LabelledExample(teacher["revision"] or "") for teacher in training_record.get("teachers", [])]
    with start_run(run_recipe, output, data.train + data.dev + data.unlabelled + data.translations + teachers) as run:
        stage_recipe = recipe
        if recipe.pretrain_epochs:
            stage_recipe = replace(recipe, encoder=str(pretrain_encoder(run, recipe, data.train)), layers=0)
        stages = Stages(run, stage_recipe, data, initial_detector, initial_adapter, has_default_schedule)
        trained = recipe.system_spec.load_trainer()(stages)
        if not run.accelerator.is_main_process:
            return None
        with run.write_checkpoint() as staging_directory:
            for name, ablation in trained.ablations.items():
                _save_checkpoint(ablation, staging_directory / name, training_record)
            _save_checkpoint(trained, staging_directory, training_record)
            # An adapter is usable only with an encoder that others can download.
            if trained.adapter and (initial_adapter or not initial_detector) and not recipe.pretrain_epochs:
                save_file(trained.adapter, staging_directory / ADAPTER_FILE)
        epoch_note = "" if trained.is_encoder_frozen else f" of epoch {trained.progress.best_epoch}"
        logger.info("Saved the weights%s to %s", epoch_note, output)
    if initial_detector:  # After the run has ended, so that interrupting this loses nothing.
        initial_detector.model.to(trained.detector.model.device)
        dev, is_frozen = [] if recipe.refit else data.dev, trained.is_encoder_frozen
        report = build_fine_tuning_report(initial_detector, trained.detector, dev, is_encoder_frozen=is_frozen)
        print(report, file=sys.stderr)
    return trained.detector


def _resolve_initial_revision(name: str, stored_metadata: Mapping[str, Any]) -> str:
    """`name`, or the earlier revision of that bundled model from which the stopped run started."""
    stored_name = stored_metadata.get("start_from", "")
    stored_name = _RELEASE_0_2_MODELS.get(stored_name, stored_name)
    return stored_name if stored_name.startswith(f"{name}@") and stored_name in list_bundled_models() else name


def _resolve_initial_adapter(
    recipe: Recipe, initial_detector: TorchDetector | None, stored_metadata: Mapping[str, Any]
) -> tuple[Recipe, Recipe, dict[str, Tensor]]:
    """The recipe to train with, the one that identifies the run, and the adapter to continue, if any."""
    is_bundled = recipe.start_from in list_bundled_models()
    adapter_path = BUNDLED_DIRECTORY / recipe.start_from / ADAPTER_FILE if is_bundled else Path(recipe.start_from)
    if not initial_detector or adapter_path.name != ADAPTER_FILE:
        return recipe, recipe, {}
    if not adapter_path.is_file():
        raise SwaylensError(f"{adapter_path} does not exist; give its directory as start_from")
    config = initial_detector.config
    name = recipe.start_from.partition("@")[0]
    if stored_metadata.get("start_from") == name:  # Release 0.2.0's state is of a new adapter over the merged weights.
        return recipe, replace(recipe, start_from=name), {}
    # The name stands for other weights in another release, on which a stopped run must not resume.
    run_recipe = replace(recipe, start_from=f"{name}@{config.weights_hash}")
    if not recipe.lora_rank or recipe.system_spec.model_type != config.model_type:
        return recipe, run_recipe, {}
    initial_recipe = Recipe(**config.training_record["recipe"])
    overrides = {name: getattr(initial_recipe, name) for name in (*ENCODER_KEYS, "lora_rank")}
    return replace(recipe, **overrides), run_recipe, load_file(adapter_path)


def _describe_parent(name: str, initial_detector: TorchDetector) -> dict[str, Any]:
    """For the card. A local path is left out: it is useless to readers, and may be private."""
    parent = {"revision": initial_detector.config.weights_hash}
    if name in list_bundled_models():
        return {**parent, "bundled_name": name.partition("@")[0]}
    return parent if Path(name).exists() else {**parent, "hub_id": name.partition("@")[0]}


def _add_corpora(training_record: dict[str, Any], summaries: list[dict[str, Any]]) -> None:
    for summary in summaries:
        if summary not in training_record["corpora"]:
            training_record["corpora"].append(summary)


def _add_teacher_data(recipe: Recipe, data: TrainingData, training_record: dict[str, Any]) -> TrainingData:
    """Add the documents to distil on. The teachers' data terms apply too, so `training_record` lists them."""
    teachers = [read_config_dict(resolve_model_path(name)) for name in recipe.teachers]
    if any(teacher["model_type"] != recipe.system_spec.model_type for teacher in teachers):
        raise SwaylensError("teachers must be taggers")
    corpora = read_unlabelled(recipe)
    test_documents = read_test_documents([*recipe.train, *recipe.dev], read_options=build_read_options(recipe))
    held_out_texts = HeldOutTexts(data.dev + test_documents)
    for corpus in corpora:
        corpus.name += " (model-labelled)"
        if recipe.distil_titles:
            corpus.documents += [LabelledExample(d.title, language=d.language) for d in corpus.documents if d.title]
        corpus.documents = [
            document
            for document in corpus.documents
            if (len(data.languages) != 1 or document.language in (None, *data.languages))
            and document not in held_out_texts
        ]
    for teacher in teachers:
        _add_corpora(training_record, teacher["training_record"].get("corpora", []))
    _add_corpora(training_record, [corpus.build_summary() for corpus in corpora if corpus.documents])
    training_record["teachers"] = [
        {"revision": teacher["weights_hash"], "encoder": teacher["encoder_config"]["model_type"]}
        for teacher in teachers
    ]
    return replace(
        data,
        unlabelled=data.train + [document for corpus in corpora for document in corpus.documents],
        distilled_labels=frozenset(label for teacher in teachers for label in list_distilled_labels(teacher)),
    )


def _validate_recipe(recipe: Recipe, initial_detector: TorchDetector | None) -> None:
    if initial_detector and initial_detector.config.is_document_classifier != recipe.is_document_classifier:
        raise SwaylensError(
            f"{recipe.start_from} cannot be fine-tuned as {recipe.system}: only one of them classifies genre"
        )
    if initial_detector and recipe.pretrain_epochs:
        raise SwaylensError("pretraining would undo the checkpoint given as start_from; set pretrain_epochs to 0")
    for name in list_unsupported_options(recipe.system):
        if getattr(recipe, name):
            raise SwaylensError(f"{name} does not apply to {recipe.system}")


def _save_checkpoint(trained: TrainingResult, checkpoint_directory: Path, training_record: dict[str, Any]) -> None:
    detector, progress = trained.detector, trained.progress
    detector.config.training_record = {
        **training_record,
        "dev_scores": progress.dev_scores,
        "best_epoch": progress.best_epoch,
        **({"is_encoder_frozen": True} if trained.is_encoder_frozen else {}),
    }
    detector.tokenizer.save_pretrained(checkpoint_directory)
    detector.model.save_pretrained(checkpoint_directory)
