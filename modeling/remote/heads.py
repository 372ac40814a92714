"""The models' heads, what goes into and comes out of them, and their losses."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

#: A target that the loss ignores, because it is unknown.
IGNORE_INDEX = -100


@dataclass
class SwaylensOutput(ModelOutput):
    """`logits` is (paragraphs, labels). Models that find spans add `token_logits`, (rows, tokens, labels)."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    token_logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


@dataclass(frozen=True)
class ModelInputs:
    """The arguments of `forward`, with no row longer than the window."""

    input_ids: Tensor | None
    inputs_embeds: Tensor | None
    attention_mask: Tensor
    paragraph_ids: Tensor
    paragraph_count: int
    repetition_ids: Tensor | None
    position_ids: Tensor | None
    has_labels: bool
    output_hidden_states: bool
    output_attentions: bool


@dataclass(frozen=True)
class HeadOutputs:
    """Uncalibrated logits by name. `logits` and `token_logits` are the model's output; others serve its loss."""

    #: Each is (paragraphs, outputs).
    by_paragraph: dict[str, Tensor]
    #: Each is (rows, tokens, outputs).
    by_token: dict[str, Tensor] = field(default_factory=dict)
    encoder_output: Any = None


class Head(nn.Linear):
    """A linear layer that ignores autocast: logits in bf16 would have only two decimal digits."""

    def __init__(self, input_size: int, output_count: int, *, initial_bias: float = 0.0) -> None:
        super().__init__(input_size, output_count)
        self.initial_bias = initial_bias

    @torch.no_grad()
    def copy_rows(self, source: nn.Linear, rows: dict[int, int]) -> None:
        """`rows` maps a row here to the row of `source` that it takes."""
        for row, source_row in rows.items():
            self.weight[row], self.bias[row] = source.weight[source_row], source.bias[source_row]

    def forward(self, states: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            return super().forward(states.to(self.weight.dtype)).float()


def compute_masked_bce(logits: Tensor, targets: Tensor, *, positive_weight: float | list[float] = 1.0) -> Tensor:
    """Binary cross-entropy over (..., labels): summed over labels, averaged over rows with a known one."""
    is_known = targets != IGNORE_INDEX
    losses = nn.functional.binary_cross_entropy_with_logits(
        logits, (targets * is_known).to(logits), pos_weight=logits.new_tensor(positive_weight), reduction="none"
    )
    return (losses * is_known).sum() / is_known.any(-1).sum().clamp(min=1)


def compute_masked_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy with class indices (rows,), or with (rows, labels) in which IGNORE_INDEX classes do not compete."""
    if targets.ndim == 1:
        return nn.functional.cross_entropy(logits, targets.long())
    log_scores = logits.masked_fill(targets == IGNORE_INDEX, -1e4).log_softmax(-1)
    positives = targets.clamp(min=0).to(logits)
    return -(positives * log_scores).sum() / positives.sum().clamp(min=1)
