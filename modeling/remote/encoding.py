"""From segments to padded windows: the one path that training and inference take."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, pairwise
from math import ceil
from typing import Any, NamedTuple
from zlib import crc32

from .casing import restore_case
from .normalization import CharSpan, normalize_text
from .repetition import compute_repetition_levels
from .settings import Settings

# Few distinct shapes let a CPU reuse its compiled matrix kernels.
_LENGTH_STEP = 8
# A window is not split so that less than this fraction of one remains, unless there is no other way.
_MIN_WINDOW_FRACTION = 0.25


class Tokens(NamedTuple):
    """One segment's token ids, and each token's character range in the segment."""

    ids: list[int]
    offsets: list[CharSpan]
    #: The prefix of a window that starts with this segment: `[CLS]`, or `[CLS] keywords [SEP]`.
    prefix_ids: list[int]


class Chunk(NamedTuple):
    """Tokens `token_start:token_end` of a segment, which a window holds from `position` on and scores."""

    segment_index: int
    token_start: int
    token_end: int
    position: int

    @property
    def token_slice(self) -> slice:
        return slice(self.position, self.position + self.token_end - self.token_start)


@dataclass
class Window:
    input_ids: list[int]
    chunks: list[Chunk] = field(default_factory=list)
    #: One for each input id, if the model has that input.
    repetition_ids: list[int] = field(default_factory=list)

    def get_padded_length(self, max_length: int, step: int = _LENGTH_STEP) -> int:
        return min(len(self.input_ids) + -len(self.input_ids) % step, max_length)


def batch_by_length(
    windows: Iterable[Window],
    get_length: Callable[[Window], int],
    token_count: int,
    *,
    pad: bool = False,
    size: int = 0,
) -> list[list[Window]]:
    """Batches in order of decreasing length, with at most `token_count` tokens or else a single window.

    Args:
        pad: Whether a batch may hold windows of different lengths.
        size: If not 0, the number of windows in a batch, whatever their token count.
    """
    batches: list[list[Window]] = []
    batch_length = capacity = 0
    for window in sorted(windows, key=get_length, reverse=True):
        length = get_length(window)
        if not batches or len(batches[-1]) == capacity or (length != batch_length and not pad):
            batches.append([])
            batch_length, capacity = length, size or max(1, token_count // length)
        batches[-1].append(window)
    return batches


def split_into_chunks(length: int, capacity: int) -> list[tuple[int, int]]:
    """The token range that each window scores, of a segment of `length` tokens. A window holds `capacity` tokens."""
    window_count = 1 if length <= capacity else ceil(length / (capacity - capacity // 4))
    return list(pairwise(length * index // window_count for index in range(window_count + 1)))


def compute_window_offset(start: int, end: int, length: int, capacity: int) -> int:
    """The first token of the window that scores `start:end`. The rest of `capacity` is context on both sides."""
    return max(min(start - (capacity - (end - start)) // 2, length - capacity), 0)


class WindowProcessor:
    """Builds windows of the form `[CLS] segment [SEP] segment [SEP] ...`."""

    def __init__(self, tokenizer: Any, config: Settings) -> None:
        """`tokenizer` is a `tokenizers.Tokenizer`, such as a fast tokenizer's `backend_tokenizer`."""
        self.config = config
        self.tokenizer = tokenizer
        self._cls, self._sep, self._pad = config.special_token_ids
        self._encode_word = lru_cache(maxsize=50_000)(lambda word: tokenizer.encode(word, add_special_tokens=False).ids)

    def tokenize(self, segments: Sequence[str]) -> list[Tokens]:
        # transformers leaves the options of its last call on the tokenizer.
        if self.tokenizer.truncation or self.tokenizer.padding or not self.tokenizer.encode_special_tokens:
            self.tokenizer.no_truncation()
            self.tokenizer.no_padding()
            self.tokenizer.encode_special_tokens = True  # "[SEP]" or "<pad>" in an article is text.
        mappings = [normalize_text(segment) for segment in segments]
        cased_texts = [restore_case(mapping.text, self._encode_word) for mapping in mappings]
        texts = list(map(self.config.preprocess_text, cased_texts))
        tokens = []
        for index, (ids, offsets) in enumerate(self._tokenize(texts)):
            # Only models without spans preprocess the text, so their offsets need no mapping.
            if mappings[index].text != segments[index] and texts[index] == cased_texts[index]:
                offsets = [mappings[index].map_to_source(start, end) for start, end in offsets]
            tokens.append(Tokens(ids, offsets, self._build_prefix_ids(texts[index])))
        return tokens

    def _build_prefix_ids(self, text: str) -> list[int]:
        if (keyword_prefix := self.config.get_keyword_prefix(text)) is None:
            return [self._cls]
        [(ids, _)] = self._tokenize([keyword_prefix])
        return [self._cls, *ids[: self.config.window // 4], self._sep]

    def _tokenize(self, texts: list[str]) -> Iterator[tuple[list[int], list[CharSpan]]]:
        special_ids = {self._cls, self._sep, self._pad}
        for encoded in self.tokenizer.encode_batch(texts, add_special_tokens=False):
            ids = encoded.ids
            if not special_ids.isdisjoint(ids):  # A SentencePiece vocabulary still maps such text to the special ids.
                ids = [self.tokenizer.token_to_id("<unk>") if token in special_ids else token for token in ids]
            yield ids, encoded.offsets

    def encode(
        self, articles: Sequence[Sequence[str]], *, sample_length: Callable[[], int] | None = None
    ) -> tuple[list[Tokens], list[Window]]:
        """Windows in which each token of the articles' segments is in exactly one chunk.

        Segments are numbered through all articles. Training passes `sample_length`, which gives the length up to
        which the next window is filled.
        """
        texts = [segment for article in articles for segment in article]
        tokens = self.tokenize(texts)
        levels: list[list[int]] = []
        windows: list[Window] = []
        start = 0
        for article in articles:
            indices = range(start, start := start + len(article))
            if self.config.repetition_input:
                levels += compute_repetition_levels(article, [tokens[index].offsets for index in indices])
            lengths = {index: len(tokens[index].ids) + 1 for index in indices if tokens[index].ids}
            if not self.config.reads_sentences:
                groups: Iterable[list[int]] = ([index] for index in lengths)
            elif sample_length:
                groups = _group_greedily(lengths, sample_length)
            else:
                groups = _group_by_content(lengths, texts, self.config.window - 1)
            windows += (window for group in groups for window in self._build_windows(group, tokens, levels))
        return tokens, windows

    def _build_windows(self, group: list[int], tokens: list[Tokens], levels: list[list[int]]) -> Iterator[Window]:
        """One window for the segments in `group`, or overlapping ones if it is a single segment that is too long."""
        prefix_ids = tokens[group[0]].prefix_ids
        capacity = self.config.window - len(prefix_ids) - 1

        def build_window(slices: Iterable[tuple[int, int, int]]) -> Window:
            """Each slice is a segment index and the range of its tokens that the window scores."""
            window = Window([*prefix_ids], repetition_ids=[0] * len(prefix_ids) if levels else [])
            for index, start, end in slices:
                offset = compute_window_offset(start, end, len(tokens[index].ids), capacity)
                window.chunks.append(Chunk(index, start, end, len(window.input_ids) + start - offset))
                window.input_ids += [*tokens[index].ids[offset : offset + capacity], self._sep]
                if levels:
                    window.repetition_ids += [*levels[index][offset : offset + capacity], 0]
            return window

        length = len(tokens[group[0]].ids)
        if length <= capacity or self.config.first_window_only:
            yield build_window((index, 0, min(len(tokens[index].ids), capacity)) for index in group)
            return
        for start, end in split_into_chunks(length, capacity):
            yield build_window([(group[0], start, end)])

    def collate(self, windows: Sequence[Window], length: int) -> dict[str, list[list[int]]]:
        """Model inputs of shape (windows, length). `paragraph_ids` numbers the chunks in order through the batch."""
        paragraph_ids = [[-1] * length for _ in windows]
        chunks = ((row, chunk) for row, window in enumerate(windows) for chunk in window.chunks)
        for index, (row, chunk) in enumerate(chunks):
            paragraph_ids[row][chunk.token_slice] = [index] * (chunk.token_end - chunk.token_start)
        inputs = {
            "input_ids": [(window.input_ids + [self._pad] * length)[:length] for window in windows],
            "attention_mask": [([1] * len(window.input_ids) + [0] * length)[:length] for window in windows],
            "paragraph_ids": paragraph_ids,
        }
        if self.config.repetition_input:
            inputs["repetition_ids"] = [(window.repetition_ids + [0] * length)[:length] for window in windows]
        return inputs


def _group_greedily(lengths: dict[int, int], sample_length: Callable[[], int]) -> list[list[int]]:
    groups: list[list[int]] = []
    remaining_token_count = 0
    for index, length in lengths.items():
        if length > remaining_token_count:
            groups.append([])
            remaining_token_count = sample_length() - 1
        groups[-1].append(index)
        remaining_token_count -= length
    return groups


def _group_by_content(lengths: dict[int, int], texts: list[str], capacity: int) -> Iterator[list[int]]:
    """Split the segments before the one with the lowest hash, until each group has at most `capacity` tokens.

    Filling windows in order would let one added or changed sentence shift every later window, and its scores.
    """
    indices = list(lengths)
    offsets = [0, *accumulate(lengths.values())]
    hashes = [crc32(texts[index][:16].upper().encode(errors="replace")) for index in indices]
    stack = [(0, len(indices))] if indices else []
    while stack:
        start, end = stack.pop()
        if end - start == 1 or offsets[end] - offsets[start] <= capacity:
            yield indices[start:end]
            continue
        margins = {
            split: min(offsets[split] - offsets[start], offsets[end] - offsets[split])
            for split in range(start + 1, end)
        }
        min_margin = min(_MIN_WINDOW_FRACTION * capacity, max(margins.values()))
        _, _, split = min((hashes[split], -margin, split) for split, margin in margins.items() if margin >= min_margin)
        stack += (split, end), (start, split)
