"""The training loop, with its batches, state, LoRA and distillation."""
