"""The labelled and the reviewed training example. Each builds its own targets, as `DistillationExample` does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from swaylens.remote.documents import Annotation, Document, Segment
from swaylens.remote.encoding import Chunk, Tokens
from swaylens.remote.settings import Settings


@dataclass(frozen=True)
class LabelledExample(Document):
    """A document in which every occurrence of `known_labels` is annotated."""

    #: False if a missing annotation is no evidence of absence. Such an example cannot be dev or test data.
    is_fully_labelled: ClassVar[bool] = True
    #: False if targets are stored per paragraph, so that joining paragraphs would misalign them.
    can_join_lines: ClassVar[bool] = True

    #: A key of `LABEL_SOURCES`, or empty if the corpus does not say.
    label_source: str = ""

    @classmethod
    def from_document(cls, document: Document) -> Self:
        return cls(**{field.name: getattr(document, field.name) for field in fields(Document) if field.init})

    def get_segments(self, config: Settings) -> list[Segment]:
        """A label without a span says nothing about one sentence of its line, so such lines stay whole."""
        return config.get_segments(self) if self.has_spans else self.lines

    @cached_property
    def prose_annotations(self) -> list[Annotation]:
        return self._map_to_prose(self.annotations)

    def _map_to_prose(self, annotations: Sequence[Annotation]) -> list[Annotation]:
        return [Annotation(label, *self.prose.mapping.map_from_source(start, end)) for label, start, end in annotations]

    def build_targets(
        self, segment_index: int, chunk: Chunk, tokens: Tokens, config: Settings
    ) -> tuple[np.ndarray, np.ndarray]:
        """The chunk's targets, of shape (labels,), and its tokens', of shape (tokens, labels).

        A target is 1 where a token overlaps a span, and `IGNORE_INDEX` for a label that was not annotated.
        """
        from swaylens.remote.heads import IGNORE_INDEX

        segment, labels = self.get_segments(config)[segment_index], config.labels
        starts, ends = (np.array(tokens.offsets[chunk.token_start : chunk.token_end]) + segment.start).T
        known_labels = self.get_known_labels(segment)
        targets = np.tile([0.0 if label in known_labels else IGNORE_INDEX for label in labels], (len(starts), 1))
        for label, start, end in self.prose_annotations:
            if start < segment.end and segment.start < end and label in labels:
                targets[(starts < end) & (start < ends), labels.index(label)] = 1
        return targets.max(0), targets

    def get_known_labels(self, segment: Segment) -> Collection[str]:
        """The labels whose target is 0 outside their spans."""
        return self.known_labels

    def get_reviewed_labels(self, segment: Segment) -> list[str]:
        """The labels that have a review decision."""
        return []

    def get_fingerprint_values(self) -> list[Any]:
        """The input of the `data` hash in `run.json`. A change here makes stored runs unresumable."""
        return [self.text, self.annotations, sorted(self.known_labels), self.has_spans, self.genre]


@dataclass(frozen=True)
class ReviewedExample(LabelledExample):
    """A document with review decisions. Its annotations are the accepted findings; other targets are unknown."""

    is_fully_labelled: ClassVar[bool] = False
    can_join_lines: ClassVar[bool] = False

    #: For each paragraph, the labels that the reviewer rejected.
    rejected: tuple[tuple[str, ...], ...] = ()
    #: The rejected findings' spans. Where a line has one, it replaces the rejection of its label on the whole line.
    rejected_spans: tuple[Annotation, ...] = ()

    @cached_property
    def _prose_rejections(self) -> list[Annotation]:
        line_rejections = [
            Annotation(label, start, end)
            for (start, end, *_), labels in zip(self.paragraphs, self.rejected, strict=False)
            for label in labels
            if not any(span.label == label and span.start < end and start < span.end for span in self.rejected_spans)
        ]
        return self._map_to_prose([*self.rejected_spans, *line_rejections])

    def get_known_labels(self, segment: Segment) -> Collection[str]:
        return {label for label, start, end in self._prose_rejections if start < segment.end and segment.start < end}

    def get_reviewed_labels(self, segment: Segment) -> list[str]:
        accepted = (
            label for label, start, end in self.prose_annotations if start < segment.end and segment.start < end
        )
        return [*accepted, *self.get_known_labels(segment)]

    def get_fingerprint_values(self) -> list[Any]:
        return [*super().get_fingerprint_values(), *self.rejected, *self.rejected_spans]


def prefer_real_text(documents: Sequence[LabelledExample]) -> list[LabelledExample]:
    """The documents that no model wrote, if there are any. Thresholds chosen on model-written text are too low."""
    return [document for document in documents if document.label_source != "synthetic"] or list(documents)
