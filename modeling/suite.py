"""Send each document to the model for its language, and add its genre and explanations."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any

from .languages import XLMR_LANGUAGES, identify_languages
from .loading.bundled import BUNDLED_DIRECTORY, compute_adapter_hash, list_bundled_models
from .loading.detectors import load
from .remote.detector import Detector, build_error_record
from .remote.documents import Document
from .remote.errors import SwaylensError
from .remote.inputs import DocumentLike, batch_documents, predict_single_or_batch
from .remote.prose import Prose
from .remote.records import VERSION, Record
from .remote.thresholds import resolve_thresholds, validate_threshold_options

BUNDLED_ROUTES = {"en": "en", "other": "multi", "genre": "genre"}


class Suite:
    """Several models behind a detector's interface. Each is loaded once, when it is first needed.

    Args:
        routes: The model for each language code. "other" takes the remaining XLM-R languages, texts in two
            languages and texts too short to tell, and "genre" names the genre model.
        options: `device` and `arithmetic`, as for `load`.
    """

    def __init__(self, routes: Mapping[str, str] = BUNDLED_ROUTES, **options: Any) -> None:
        self.routes = dict(routes)
        self.detectors: dict[str, Detector] = {}
        self._options = options
        self._load_lock = Lock()
        #: In an unpickled suite, the revision that each bundled model had at pickling.
        self._bundled_revisions: dict[str, str] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Identify every model, so that neither a worker nor the cache of `datasets` can substitute another.

        A bundled model is identified without loading it, which might download an encoder that is never used.
        """
        revisions = {name: _get_bundled_revision(name) for name in list_bundled_models()}
        for name in self.routes.values():
            if name and name not in revisions:
                self.get_detector(name)
        return vars(self) | {"_load_lock": None, "_bundled_revisions": revisions | self._bundled_revisions}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _load_lock=Lock())

    def __call__(self, inputs: DocumentLike | Iterable[DocumentLike], **options: Any) -> Any:
        """One record or a list, with the options of `stream`. A single rejected document raises an error."""
        result = predict_single_or_batch(partial(self.stream, **options), inputs)
        if isinstance(result, dict) and "error" in result:
            raise SwaylensError(result["error"])
        return result

    def stream(
        self,
        inputs: Iterable[DocumentLike],
        *,
        model: str | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        genre: bool = False,
        explain: bool = False,
        technique: str | None = None,
    ) -> Iterator[Record]:
        """One record per document, in order. One that cannot be scored has `error` and no paragraphs.

        Args:
            model: Use this model for every document, whatever its language.
            precision: Show only as many findings as had this precision on dev data.
            explain: Add `explanations`: of what was found or, with `technique`, of that label everywhere.
        """
        validate_threshold_options(threshold, precision)
        explain_genre = explain and genre and technique in (None, *self.get_detector(self._genre_model).config.labels)
        explain_techniques = explain and not (explain_genre and technique)
        for batch in batch_documents(inputs):
            routed = [self._route_document(document, model) for document in batch]
            if precision is not None:
                routed = [(self._validate_precision(document, name, precision), name) for document, name in routed]
            batch = [document for document, _ in routed]
            names = [None if document.error_message else name for document, name in routed]
            streams = {
                name: self._stream_records(
                    name,
                    [document for document, routed_name in zip(batch, names, strict=True) if routed_name == name],
                    threshold=threshold,
                    precision=precision,
                    explain=explain_techniques,
                    technique=technique,
                )
                for name in set(names)
                if name
            }
            if genre:
                accepted = [document for document, name in zip(batch, names, strict=True) if name]
                genres = self._stream_records(self._genre_model, accepted, explain=explain_genre, technique=technique)
            for document, name in zip(batch, names, strict=True):
                if not name:
                    yield _build_error_record(document)
                    continue
                record = next(streams[name])
                if not model:  # A model for one language would report that language for a text too short to tell.
                    record["language"] = document.language
                yield _add_genre(record, next(genres)) if genre else record

    def get_model_name(self, language: str | None) -> str | None:
        """The name of the model for `language`, or None if there is none."""
        if language in self.routes and language not in ("other", "genre"):
            return self.routes[language]
        return self.routes.get("other") if language is None or language in XLMR_LANGUAGES else None

    def get_detector(self, name: str) -> Detector:
        with self._load_lock:
            if name not in self.detectors:
                if name in self._bundled_revisions and self._bundled_revisions[name] != _get_bundled_revision(name):
                    raise SwaylensError(f"the bundled model {name} differs from that of the pickled suite")
                self.detectors[name] = load(name, **self._options)
            return self.detectors[name]

    def resolve_language(self, document: Document, *, model: str | None = None) -> str | None:
        """The `language` that `stream` gives the document's record."""
        document, _ = self._route_document(document, model)
        return (
            self.get_detector(model).resolve_language(document)
            if model and not document.error_message
            else document.language
        )

    def _route_document(self, document: Document, model: str | None) -> tuple[Document, str | None]:
        """The document, with its detected language unless `model` is given, and the name of its model."""
        if model or document.language or document.error_message:
            return document, model or self.get_model_name(document.language)
        languages = identify_languages(f"{Prose(document.title or '').text} {document.prose.text}")
        language = languages[0] if languages else None
        name = self.get_model_name(language)
        if name and set(map(self.get_model_name, languages)) - {name, None}:
            name = self.routes.get("other", name)
        return document.fill_default_language(language), name

    def _validate_precision(self, document: Document, name: str | None, precision: float) -> Document:
        """An unreachable `precision` is an error only for the documents of that language."""
        if document.error_message or not name:
            return document
        detector = self.get_detector(name)
        language = detector.resolve_language(document)
        try:
            resolve_thresholds(detector.config, language, precision=precision)
        except SwaylensError as error:
            return replace(document, language=language, error_message=f"{document.id}: {error}")
        return document

    @property
    def _genre_model(self) -> str:
        name = self.routes.get("genre")
        if not name or not self.get_detector(name).config.is_document_classifier:
            raise SwaylensError(f"{name} is not a genre model" if name else "there is no genre model")
        return name

    def _stream_records(
        self,
        name: str,
        documents: list[Document],
        *,
        explain: bool,
        technique: str | None,
        **threshold_options: float | None,
    ) -> Iterator[Record]:
        if not explain:
            return self.get_detector(name).stream(documents, **threshold_options)
        from .explain.explainer import Explainer

        return Explainer(self.get_detector(name)).stream(documents, technique=technique, **threshold_options)


def _get_bundled_revision(name: str) -> str:
    return f"{VERSION}-{compute_adapter_hash(BUNDLED_DIRECTORY / name)}"


def _build_error_record(document: Document) -> Record:
    language = document.language
    error = f"no model reads the language {language!r}" if language else "the text is too short to tell its language"
    return build_error_record(replace(document, error_message=document.error_message or f"{document.id}: {error}"))


def _add_genre(record: Record, genre_record: Record) -> Record:
    for paragraph, genre_paragraph in zip(record["paragraphs"], genre_record["paragraphs"], strict=True):
        if "explanations" in genre_paragraph:
            paragraph.setdefault("explanations", []).extend(genre_paragraph["explanations"])
    genre = genre_record["genre"]
    record["genre"] = genre and {**genre, "model": genre_record["model"], "revision": genre_record["revision"]}
    return record
