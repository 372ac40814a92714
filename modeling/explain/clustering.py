"""Where to split a run of words in two."""

from collections.abc import Sequence

from ..remote.normalization import CharSpan

_CLAUSE_ENDS = ",;:–—)]”»،、，"


def split_cluster(text: str, parts: Sequence[CharSpan], group: range) -> tuple[range, range]:
    """Split near the middle: after a clause if one ends close by, and rather at a space than not."""

    def compute_cost(split_index: int) -> float:
        previous_end = parts[split_index - 1][1]
        imbalance = abs(split_index - (group.start + group.stop) / 2) / len(group)
        return (
            imbalance - 0.25 * (text[previous_end - 1] in _CLAUSE_ENDS) + 0.3 * (previous_end == parts[split_index][0])
        )

    split_index = min(group[1:], key=compute_cost)
    return range(group.start, split_index), range(split_index, group.stop)
