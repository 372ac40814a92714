"""The `persuasion-detection` pipeline: the detector behind transformers' interface."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from transformers import Pipeline

from .decoding import SegmentScores
from .documents import Document
from .inputs import DocumentLike, to_document
from .records import Record
from .torch_detector import TorchDetector

_THRESHOLD_OPTIONS = ("threshold", "precision")
_OPTIONS = (*_THRESHOLD_OPTIONS, "arithmetic")
# Every pipeline takes these. They have no effect here, since the detector builds its own batches.
_STOCK_OPTIONS = ("batch_size", "num_workers")


class _PipelineDetector(TorchDetector):
    def build_record(
        self, document: Document, scores: Sequence[SegmentScores], **threshold_options: float | None
    ) -> Record:
        """No language is detected, so the record has only one that the document states."""
        return {**super().build_record(document, scores, **threshold_options), "language": document.language}


class PersuasionPipeline(Pipeline):
    """Returns a record for a text, a list for a list and an iterator for an iterator.

    Options, at creation or per call: `threshold` or `precision`, and `arithmetic` ("auto", "fp32" or "bf16").
    """

    _load_tokenizer = True
    _load_processor = False
    _load_image_processor = False
    _load_feature_extractor = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._build_detector(self._forward_params)  # An incomplete checkpoint is refused now, not at the first call.

    def __call__(self, inputs: Any, **options: Any) -> Any:
        # The stock loop batches whole inputs; the detector batches windows across documents.
        options = {**self._forward_params, **self._sanitize_parameters(**options)[1]}
        if isinstance(inputs, Iterator):
            return self._build_detector(options).stream(inputs, **_get_threshold_options(options))
        return self._forward(inputs, **options)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        if unknown_names := options.keys() - {*_OPTIONS, *_STOCK_OPTIONS}:
            raise TypeError(
                f"unexpected keyword argument {min(unknown_names)!r}; the options are {', '.join(_OPTIONS)}"
            )
        return {}, {name: options[name] for name in _OPTIONS if name in options}, {}

    def preprocess(self, inputs: DocumentLike) -> Document:
        return to_document(inputs)

    def _forward(self, inputs: DocumentLike | Iterable[DocumentLike], **options: Any) -> Any:
        return self._build_detector(options)(inputs, **_get_threshold_options(options))

    def postprocess(self, record: Record) -> Record:
        return record

    def _build_detector(self, options: dict[str, Any]) -> TorchDetector:
        return _PipelineDetector(self.model, self.tokenizer, arithmetic=options.get("arithmetic", "auto"))


def _get_threshold_options(options: dict[str, Any]) -> dict[str, float | None]:
    return {name: options.get(name) for name in _THRESHOLD_OPTIONS}
