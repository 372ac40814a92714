"""Continued masked-language-model training on a user's articles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import torch
from accelerate.utils import send_to_device
from torch import Tensor
from transformers import AutoModelForMaskedLM, DataCollatorForLanguageModeling

from swaylens.loading.encoders import get_special_token_ids, load_encoder
from swaylens.remote.configuration_tagger import TaggerConfig
from swaylens.remote.encoding import Window, WindowProcessor
from swaylens.remote.errors import SwaylensError
from swaylens.remote.heads import IGNORE_INDEX

from .data import read_unlabelled, split_train_dev
from .engine.batches import build_model_inputs, build_shuffled_batches, get_padded_length
from .engine.cpu_layers import use_cpu_layers
from .engine.loop import fit
from .engine.run import Run, start_run, validate_output_directory
from .examples import LabelledExample
from .recipe import DEFAULT_BATCH_TOKENS, DEFAULT_EPOCHS, Recipe, load_recipe


def pretrain(recipe: Recipe, output: str | Path, *, resume: bool = False) -> None:
    """Train all weights of the recipe's encoder on the articles in `recipe.unlabelled`, and save it."""
    output = Path(output)
    validate_output_directory(output, resume=resume)
    recipe = replace(
        recipe, epochs=recipe.epochs or DEFAULT_EPOCHS, batch_tokens=recipe.batch_tokens or DEFAULT_BATCH_TOKENS
    )
    documents = _read_documents(recipe)
    with start_run(recipe, output, documents) as run, run.write_checkpoint() as staging_directory:
        _train_encoder(run, recipe, documents, staging_directory)


def pretrain_encoder(run: Run, recipe: Recipe, training_documents: list[LabelledExample]) -> Path:
    """The first stage of a recipe with `pretrain_epochs`. Returns the directory of the encoder."""
    shared_keys = ("encoder", "layers", "window", "accumulation", "precision", "seed", "save_seconds")
    stage_recipe = load_recipe(
        "pretrain", epochs=recipe.pretrain_epochs, **{n: getattr(recipe, n) for n in shared_keys}
    )
    output_directory = run.state_directory / "encoder"
    _train_encoder(
        run, stage_recipe, _read_documents(recipe) if recipe.unlabelled else training_documents, output_directory
    )
    run.accelerator.wait_for_everyone()
    return output_directory


@dataclass
class _MaskedEpoch(Sequence[dict[str, Tensor]]):
    """Masks are sampled from torch's generator, which the loop seeds for each batch."""

    processor: WindowProcessor
    collator: DataCollatorForLanguageModeling
    recipe: Recipe
    batches: list[list[Window]]

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, index: int) -> dict[str, Tensor]:  # type: ignore[override]
        windows = self.batches[index]
        inputs = build_model_inputs(self.processor, windows, get_padded_length(windows, self.recipe))
        unmaskable = inputs["paragraph_ids"] < 0
        while True:  # A batch with nothing masked has no loss.
            masked, labels = self.collator.torch_mask_tokens(inputs["input_ids"].clone(), unmaskable)
            if (labels != IGNORE_INDEX).any():
                return {"input_ids": masked, "attention_mask": inputs["attention_mask"], "labels": labels}


def _read_documents(recipe: Recipe) -> list[LabelledExample]:
    return [document for corpus in read_unlabelled(recipe) for document in corpus.documents]


def _train_encoder(run: Run, recipe: Recipe, documents: list[LabelledExample], output_directory: Path) -> None:
    model, tokenizer = load_encoder(recipe.encoder, layers=recipe.layers, auto_class=AutoModelForMaskedLM)
    model.to(run.accelerator.device)
    processor = WindowProcessor(
        tokenizer.backend_tokenizer,
        TaggerConfig(window=recipe.window, special_token_ids=get_special_token_ids(tokenizer)),
    )
    _, windows = processor.encode([[sentence.text for sentence in document.sentences] for document in documents])
    if len(windows) < 2:
        raise SwaylensError("there is too little text to pretrain on")
    train, held_out = split_train_dev(windows, recipe.seed)

    def plan_epoch(split_windows: list[Window], rng: Random) -> _MaskedEpoch:
        return _MaskedEpoch(
            processor,
            DataCollatorForLanguageModeling(tokenizer),
            recipe,
            build_shuffled_batches(list(split_windows), recipe, rng),
        )

    @torch.no_grad()
    def compute_negative_loss() -> float:
        torch.manual_seed(recipe.seed)  # The same masks every epoch.
        losses = [model(**send_to_device(batch, model.device)).loss.item() for batch in plan_epoch(held_out, Random(0))]
        return -sum(losses) / len(losses)

    with use_cpu_layers(model):
        stage_recipe = replace(recipe, lora_rank=0)
        fit(
            run,
            model,
            stage_recipe,
            stage="pretrain",
            plan_epoch=lambda rng: plan_epoch(train, rng),
            score_dev=compute_negative_loss,
        )
    if run.accelerator.is_main_process:
        tokenizer.save_pretrained(output_directory)
        model.save_pretrained(output_directory)
