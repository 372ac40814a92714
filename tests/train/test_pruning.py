"""Structured pruning of feed-forward layers."""

import pytest
import torch
from helpers import ARTICLE

from swaylens import Document, SwaylensError
from swaylens.loading.encoders import load_encoder
from swaylens.loading.pruning import prune_feed_forward
from swaylens.train.engine.pruning import select_neurons
from swaylens.train.recipe import Recipe


def test_pruning_removes_the_neurons_that_contribute_nothing(encoder):
    model, tokenizer = load_encoder(encoder)
    for layer in model.encoder.layer:
        layer.output.dense.weight.data[:, 0::4] = 0
        layer.intermediate.dense.weight.data[1::4] = layer.intermediate.dense.bias.data[1::4] = 0
    neuron_count = model.config.intermediate_size
    inputs = tokenizer(ARTICLE[:80], return_tensors="pt")
    expected = model(**inputs).last_hidden_state

    recipe = Recipe(intermediate_size=neuron_count // 2, window=32)
    kept_indices = select_neurons(model, tokenizer, [Document(ARTICLE)], recipe)
    prune_feed_forward(model, torch.tensor(kept_indices))

    assert kept_indices[0] == [index for index in range(neuron_count) if index % 4 > 1]
    torch.testing.assert_close(model(**inputs).last_hidden_state, expected)


def test_intermediate_size_above_the_encoders_is_rejected(encoder):
    with pytest.raises(SwaylensError, match="intermediate_size is 9999"):
        select_neurons(*load_encoder(encoder), [Document(ARTICLE)], Recipe(intermediate_size=9999))
