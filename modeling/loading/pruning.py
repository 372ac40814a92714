"""Structured pruning of an encoder's feed-forward layers. An adapter stores which neurons were kept."""

from typing import Any

from torch import Tensor
from transformers import PreTrainedModel
from transformers.pytorch_utils import prune_linear_layer

from ..remote.errors import SwaylensError

#: The adapter's (layers, intermediate_size) tensor of neuron indices.
KEPT_NEURONS_KEY = "kept_neuron_indices"


def list_prunable_layers(encoder: PreTrainedModel) -> list[Any]:
    layers = list(getattr(getattr(encoder, "encoder", None), "layer", ()))
    if not layers or not hasattr(layers[0], "intermediate"):
        raise SwaylensError(f"intermediate_size needs an encoder with BERT's layers, not {encoder.config.model_type}")
    return layers


def prune_feed_forward(encoder: PreTrainedModel, kept_indices: Tensor) -> None:
    """Every layer keeps the same number of neurons, so the result is an ordinary encoder of its type."""
    for layer, indices in zip(list_prunable_layers(encoder), kept_indices.long(), strict=True):
        layer.intermediate.dense = prune_linear_layer(layer.intermediate.dense, indices, dim=0)
        layer.output.dense = prune_linear_layer(layer.output.dense, indices, dim=1)
    encoder.config.intermediate_size = kept_indices.shape[1]
