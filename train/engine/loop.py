"""The training loop that all systems share."""

import logging
from collections.abc import Callable, Sequence
from math import ceil, isnan
from random import Random
from time import monotonic

import torch
from accelerate.utils import broadcast_object_list, send_to_device
from torch import Tensor, nn
from tqdm.auto import tqdm

from swaylens.remote.devices import disable_cudnn_attention
from swaylens.remote.errors import SwaylensError

from ..recipe import Recipe
from .run import Run
from .state import Progress, TrainingState

logger = logging.getLogger(__name__)

type Batches = Sequence[dict[str, Tensor]]


def fit(
    run: Run,
    model: nn.Module,
    recipe: Recipe,
    *,
    stage: str,
    plan_epoch: Callable[[Random], Batches],
    score_dev: Callable[[], float] | None,
    keeps_last_epoch: bool = False,
) -> Progress:
    """Train `model`'s unfrozen weights, and leave it with those of its best epoch on dev.

    Args:
        stage: Names this call's saved state. If that exists, training resumes from it.
        plan_epoch: The batches of an epoch, sampled with the given generator. `model(**batch).loss` is minimised.
        score_dev: Higher is better. Without it, or with `keeps_last_epoch`, the last epoch is kept.
    """
    accelerator = run.accelerator
    weights: dict[str, Tensor] = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    state = TrainingState(weights, _create_optimizer(list(weights.values()), recipe))
    state.progress.keeps_last_epoch = keeps_last_epoch
    path = run.get_state_path(stage)
    if path.exists():
        state.load(path)
        logger.info("%s: resuming after %d steps", stage, state.progress.total_steps)
    progress = state.progress
    prepared, optimizer = accelerator.prepare(model, state.optimizer)
    if accelerator.scaler and progress.scaler:
        accelerator.scaler.load_state_dict(progress.scaler)

    def save_state() -> None:
        if accelerator.is_main_process:
            progress.scaler = accelerator.scaler.state_dict() if accelerator.scaler else {}
            state.save(path)

    def take_step(batches: Batches) -> float:
        mean_loss = 0.0
        for accumulation_step in range(recipe.accumulation):
            batch_index = (progress.step * recipe.accumulation + accumulation_step) * accelerator.num_processes
            batch_index += accelerator.process_index
            # Seeding by batch index makes dropout independent of resuming and of the number of processes.
            torch.manual_seed(Random(f"{recipe.seed} {stage} {progress.epoch} {batch_index}").getrandbits(63))
            with accelerator.accumulate(prepared), disable_cudnn_attention():
                # The last step wraps around, since every process must take part in it.
                loss = prepared(**send_to_device(batches[batch_index % len(batches)], accelerator.device)).loss
                accelerator.backward(loss)
                if accelerator.sync_gradients and recipe.clip:
                    accelerator.clip_grad_norm_(weights.values(), recipe.clip)
                optimizer.step()
                optimizer.zero_grad()
            mean_loss += loss.item() / recipe.accumulation
        if isnan(mean_loss) and not accelerator.scaler:
            raise SwaylensError(
                f"loss is NaN at step {progress.total_steps + 1} of stage {stage}; "
                f"reduce learning_rate (now {recipe.max_learning_rate})"
            )
        return mean_loss

    saved_at = monotonic()
    while progress.epoch < recipe.epochs:
        batches = plan_epoch(Random(f"{recipe.seed} {stage} {progress.epoch}"))
        if not batches:
            raise SwaylensError(f"{stage}: there is no text to train on")
        step_count = ceil(len(batches) / (recipe.accumulation * accelerator.num_processes))
        title = f"{stage}, epoch {progress.epoch + 1}/{recipe.epochs}"
        model.train()
        # disable=None draws the bar only on a terminal.
        disable_progress_bar = None if accelerator.is_main_process else True
        with tqdm(
            desc=title, total=step_count, initial=progress.step, leave=False, disable=disable_progress_bar
        ) as bar:
            while progress.step < step_count:
                rate = compute_learning_rate(
                    recipe, (progress.epoch + (progress.step + 0.5) / step_count) / recipe.epochs
                )
                for group in optimizer.param_groups:
                    group["lr"] = rate
                loss = take_step(batches)
                progress.step += 1
                progress.total_steps += 1
                if recipe.averaging:
                    state.update_average()
                accelerator.log({f"{stage}/loss": loss, f"{stage}/rate": rate}, step=progress.total_steps)
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                bar.update()
                if monotonic() - saved_at >= recipe.save_seconds:
                    save_state()
                    saved_at = monotonic()
        model.eval()
        current_weights = state.copy_weights()
        state.set_weights(state.average)
        [score] = broadcast_object_list([score_dev() if score_dev and accelerator.is_main_process else 0.0])
        logger.info("%s: %s", title, f"dev score {score:.4f}" if score_dev else "done")
        accelerator.log({f"{stage}/dev_score": score}, step=progress.total_steps)
        progress.dev_scores.append(score)
        progress.epoch, progress.step = progress.epoch + 1, 0
        if progress.best_epoch == progress.epoch:
            state.best_weights = state.copy_weights()
        state.set_weights(current_weights)
        save_state()

    state.set_weights(state.best_weights)
    accelerator.wait_for_everyone()
    accelerator.unwrap_model(prepared, keep_fp32_wrapper=False).eval()
    accelerator.free_memory()
    return progress


def compute_learning_rate(recipe: Recipe, completed_fraction: float) -> float:
    """Linear warm-up, then linear decay or none. `completed_fraction` runs from 0 to 1 over the stage."""
    if completed_fraction < recipe.warmup:
        return recipe.max_learning_rate * completed_fraction / recipe.warmup
    return recipe.max_learning_rate * (
        (1 - completed_fraction) / (1 - recipe.warmup) if recipe.schedule == "linear" else 1
    )


def _create_optimizer(weights: list[Tensor], recipe: Recipe) -> torch.optim.Optimizer:
    groups = [
        {"params": [weight for weight in weights if weight.ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=recipe.max_learning_rate, fused=True)
