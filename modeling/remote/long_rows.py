"""Split rows of tokenizer output that exceed the model's window, and merge the windows' outputs again."""

from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .encoding import compute_window_offset, split_into_chunks


class RowWindows(NamedTuple):
    """The windows that `WindowProcessor` builds for a long segment: overlapping, each with the row's special tokens."""

    #: (windows,) the row of each window.
    rows: Tensor
    #: (windows, length) the column in that row of each position.
    columns: Tensor
    attention_mask: Tensor
    #: (windows, length) the positions that the window scores. The others are context, special tokens or padding.
    is_scored: Tensor

    @classmethod
    def from_attention_mask(cls, attention_mask: Tensor, window: int, *, first_window_only: bool) -> Self:
        rows, columns, scored_masks = [], [], []
        capacity = window - 2
        for row, row_mask in enumerate(attention_mask):
            row_columns = row_mask.nonzero()[:, 0]
            length = len(row_columns) - 2
            length = min(length, capacity) if first_window_only else length
            for start, end in split_into_chunks(length, capacity):
                offset = compute_window_offset(start, end, length, capacity)
                text_columns = row_columns[1:-1][offset : offset + capacity]
                rows.append(row)
                columns.append(torch.cat([row_columns[:1], text_columns, row_columns[-1:]]))
                scored_masks.append(torch.zeros_like(columns[-1], dtype=torch.bool))
                scored_masks[-1][1 + start - offset : 1 + end - offset] = True
        masks = [torch.ones_like(window_columns) for window_columns in columns]
        padded = (pad_sequence(values, batch_first=True) for values in (columns, masks, scored_masks))
        return cls(torch.tensor(rows, device=attention_mask.device), *padded)

    def split_tokens(self, values: Tensor) -> Tensor:
        """From (rows, tokens, ...) to (windows, length, ...)."""
        return values[self.rows[:, None], self.columns]

    def merge_tokens(self, values: Tensor, shape: torch.Size) -> Tensor:
        """The inverse of `split_tokens`, given (rows, tokens) as `shape`. Positions that no window scores are 0."""
        indices = self.rows[:, None].expand_as(self.columns)[self.is_scored], self.columns[self.is_scored]
        return values.new_zeros(*shape, *values.shape[2:]).index_put(indices, values[self.is_scored])

    def pool_windows(self, logits: Tensor, *, use_mean: bool) -> Tensor:
        """From (windows, labels) to (rows, labels): the maximum, or the mean over the scored tokens."""
        weights = self.is_scored.sum(1, keepdim=True).clamp(min=1)
        masks = (self.rows == row for row in self.rows.unique())
        if use_mean:
            return torch.stack([(logits[mask] * weights[mask]).sum(0) / weights[mask].sum() for mask in masks])
        return torch.stack([logits[mask].amax(0) for mask in masks])
