"""Start a tagger's new labels from a linear probe on the frozen encoder (LP-FT; Kumar et al., 2022).

From random heads, a few dozen steps learn little, and their large gradients disturb the encoder.
"""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import torch
from torch import Tensor

from swaylens.remote.heads import IGNORE_INDEX, compute_masked_bce
from swaylens.remote.torch_detector import TorchDetector

from ..examples import LabelledExample
from ..recipe import Recipe
from .batches import LabelledEpoch

# Beyond this, training has enough steps for the heads, and the states would take much memory.
_MAX_CHARACTER_COUNT = 200_000
# The L2 penalty on the weights of standardized states, against a loss that is summed over sentences.
_WEIGHT_PENALTY = 20.0
# The token head's part of the direction, for labels with and without spans. The paragraph head has the rest.
_TOKEN_FRACTION, _SPANLESS_TOKEN_FRACTION = 0.5, 0.25
_TOKEN_BIAS_PRIOR = -2.0
# It keeps the bias finite for a label without negative examples.
_BIAS_PENALTY = 0.01
_MAX_ITERATION_COUNT = 40


def can_fit_probe(documents: Sequence[LabelledExample]) -> bool:
    return sum(len(document.text) for document in documents) <= _MAX_CHARACTER_COUNT


def fit_new_heads(
    detector: TorchDetector, documents: Sequence[LabelledExample], labels: Sequence[str], recipe: Recipe
) -> None:
    """Set the head rows of `labels`. Both heads share one direction, so that whole-text labels also give spans."""
    if not labels:
        return
    model, columns = detector.model, [detector.config.labels.index(label) for label in labels]
    model.eval()
    epoch = LabelledEpoch.plan(documents, detector.processor, replace(recipe, join_rate=0), Random(recipe.seed))
    if not epoch:
        return
    states, sentence_ids, targets, token_targets = _compute_states(detector, epoch)
    mean, deviation = states.mean(0), states.std(0, correction=0) + 1e-3
    states = (states - mean) / deviation
    targets, token_targets = targets[:, columns], token_targets[:, columns]
    weight, (token_bias, bias) = states.new_zeros(states.shape[1], len(columns)), states.new_zeros(2, len(columns))
    parameters = [parameter.clone().requires_grad_() for parameter in (weight, token_bias + _TOKEN_BIAS_PRIOR, bias)]
    weight, token_bias, bias = parameters
    optimizer = torch.optim.LBFGS(parameters, max_iter=_MAX_ITERATION_COUNT, line_search_fn="strong_wolfe")
    index, zeros = sentence_ids[:, None].expand(-1, len(columns)), torch.zeros_like(targets)
    sentence_count = (targets != IGNORE_INDEX).any(1).sum()
    fraction = torch.where((token_targets == 1).any(0), _TOKEN_FRACTION, _SPANLESS_TOKEN_FRACTION)

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        projections = states @ weight
        maxima, means = (zeros.scatter_reduce(0, index, projections, n, include_self=False) for n in ("amax", "mean"))
        pooled = fraction * maxima + (1 - fraction) * means
        token_loss = compute_masked_bce(
            fraction * projections + token_bias, token_targets, positive_weight=recipe.token_positive_weight
        )
        loss = compute_masked_bce(pooled + token_bias + bias, targets) + recipe.token_loss_weight * token_loss
        penalty = _WEIGHT_PENALTY * weight.square().sum() + (token_bias - _TOKEN_BIAS_PRIOR).square().sum()
        loss = sentence_count * loss + penalty + _BIAS_PENALTY * (token_bias + bias).square().sum()
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    with torch.no_grad():
        heads = (model.token_head, fraction, token_bias), (model.paragraph_head, 1 - fraction, bias)
        for head, head_fraction, head_bias in heads:
            head_weight = (head_fraction * weight).T / deviation
            head.weight[columns], head.bias[columns] = head_weight, head_bias - head_weight @ mean


@torch.no_grad()
def _compute_states(detector: TorchDetector, epoch: LabelledEpoch) -> list[Tensor]:
    """Each text token's state and sentence index, and the targets of the sentences and of the tokens."""
    parts, sentence_count = [], 0
    for batch in epoch:
        inputs = {name: values.to(detector.model.device) for name, values in batch.items()}
        targets, token_targets = inputs.pop("labels"), inputs.pop("token_targets")
        states = detector.model(**inputs, output_hidden_states=True).hidden_states[-1]
        is_text = inputs["paragraph_ids"] >= 0
        parts.append(
            (states[is_text], inputs["paragraph_ids"][is_text] + sentence_count, targets, token_targets[is_text])
        )
        sentence_count += len(targets)
    return [torch.cat(tensors) for tensors in zip(*parts, strict=True)]
