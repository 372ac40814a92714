"""Choose the feed-forward neurons that a pruned encoder keeps."""

from collections.abc import Sequence
from random import Random

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from swaylens.loading.pruning import list_prunable_layers
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError

from ..recipe import Recipe

_SAMPLE_DOCUMENT_COUNT = 256


@torch.no_grad()
def select_neurons(
    encoder: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, documents: Sequence[Document], recipe: Recipe
) -> list[list[int]]:
    """For each layer, the `recipe.intermediate_size` neurons whose contribution to its output varies most."""
    projections = [layer.output.dense for layer in list_prunable_layers(encoder)]
    if recipe.intermediate_size > (neuron_count := encoder.config.intermediate_size):
        raise SwaylensError(f"intermediate_size is {recipe.intermediate_size}, but the encoder's is {neuron_count}")
    # Rows: the token count, the sum of the activations, and the sum of their squares.
    moments = {projection: projection.weight.new_zeros(3, neuron_count) for projection in projections}

    def add_moments(projection: nn.Module, inputs: tuple[Tensor]) -> None:
        moments[projection] += torch.stack([inputs[0].pow(power).sum((0, 1)) for power in range(3)])

    hooks = [projection.register_forward_pre_hook(add_moments) for projection in projections]
    for document in Random(recipe.seed).sample(documents, min(len(documents), _SAMPLE_DOCUMENT_COUNT)):
        encoded = tokenizer(document.prose.text, truncation=True, max_length=recipe.window, return_tensors="pt")
        encoder(encoded["input_ids"].to(encoder.device))
    for hook in hooks:
        hook.remove()
    kept_indices = []
    for projection, (count, total, square_total) in moments.items():
        importance = (square_total / count - (total / count) ** 2) * projection.weight.square().sum(0)
        kept_indices.append(sorted(importance.topk(recipe.intermediate_size).indices.tolist()))
    return kept_indices
