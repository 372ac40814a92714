"""A shap masker that removes whole words or sentences, and leaves the rest of the text as it is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from shap.maskers import Masker

from ..remote.normalization import CharSpan
from .clustering import split_cluster


class TextPartMasker(Masker):
    """Masks `parts` of one text. shap's hierarchy over them follows clauses and keeps punctuation close."""

    immutable_outputs = True

    def __init__(self, text: str, parts: Sequence[CharSpan]) -> None:
        self.text = text
        self.parts = parts
        self.shape = (1, len(parts))
        #: Every node of the hierarchy, leaves included, as a range of parts.
        self.groups = [range(index, index + 1) for index in range(len(parts))]
        merges: list[tuple[int, int, int, int]] = []

        def build_node(group: range) -> int:
            if len(group) == 1:
                return group.start
            left, right = (build_node(half) for half in split_cluster(text, parts, group))
            merges.append((left, right, len(group), len(group)))
            self.groups.append(group)
            return len(self.groups) - 1

        build_node(range(len(parts)))
        self.clustering = np.array(merges, dtype=float).reshape(-1, 4)

    def __call__(self, mask: np.ndarray, *unused: Any) -> tuple[np.ndarray]:
        return (np.array([self.apply_mask(mask)], dtype=object),)

    def apply_mask(self, mask: Sequence[bool] | np.ndarray) -> str:
        """The text with only the parts that `mask` marks."""
        masked_text = ""
        for index in np.flatnonzero(mask).tolist():
            start, end = self.parts[index]
            gap = self.text[self.parts[index - 1][1] : start] if index else ""
            if masked_text and not mask[index - 1] and not gap and self.text[start].isalnum():
                gap = " "  # Otherwise two words would be concatenated.
            masked_text += (gap if masked_text else "") + self.text[start:end]
        return masked_text

    def mask_group(self, node: int, *, keep: bool) -> str:
        """The group of `node` by itself if `keep`, and else the text without it."""
        mask = np.full(len(self.parts), not keep)
        mask[self.groups[node].start : self.groups[node].stop] = keep
        return self.apply_mask(mask)

    def get_children(self, node: int) -> list[int]:
        return [int(child) for child in self.clustering[node - len(self.parts), :2]] if node >= len(self.parts) else []

    def prune_node(self, node: int) -> None:
        """shap does not split a node with a negative distance, but shares its value among its parts."""
        if node >= len(self.parts):
            self.clustering[node - len(self.parts), 2] = -1
