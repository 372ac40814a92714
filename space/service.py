"""The Space's prediction and explanation logic, independent of Gradio. Its only state is the models."""

from collections.abc import Sequence
from threading import Lock
from typing import Any

from swaylens.explain.explainer import Explainer
from swaylens.remote.detector import Detector
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError
from swaylens.remote.records import Explanation, GenrePrediction, Record, ThresholdFields
from swaylens.remote.thresholds import resolve_thresholds
from swaylens.suite import Suite

from .strictness import MIN_THRESHOLD

AUTOMATIC = "automatic"
MAX_CHARACTER_COUNT = 100_000
MAX_PARAGRAPH_COUNT = 2_000
MAX_EXPLAINED_LENGTH = 10_000


class Service:
    """`suite` serves the choice "automatic". `models` and `lazy_models` are the only other names a visitor may use.

    `models` are loaded at once, and the first is the default. `lazy_models` are loaded on first use.
    """

    def __init__(self, suite: Suite, models: Sequence[str] = (), *, lazy_models: Sequence[str] = ()) -> None:
        self.suite = suite
        self.genre_model = suite.routes.get("genre")
        routed_models = [name for route, name in suite.routes.items() if route != "genre"]
        other_models = [name for name in lazy_models if name != self.genre_model]
        self.model_choices = list(dict.fromkeys([*models, AUTOMATIC, *routed_models, *other_models]))
        # Serializing inference minimizes the mean latency on a few cores.
        self._inference_lock = Lock()
        for name in models:
            suite.get_detector(name)  # Fail at start-up on an invalid name.

    def warm_up(self) -> None:
        """Load the first model, spaCy's rules and shap's compiled functions before the first request."""
        text = "This sentence is only here to warm up the model. So is this one."
        record = self.predict(text)
        detector = self.get_detector(record["model"])
        self.explain(detector, text, detector.config.labels[0], score=0, language=record["language"])

    def predict(self, text: str | None, model: str | None = None, **options: Any) -> Record:
        """`options` are those of `Suite.stream`."""
        document = Document(text if isinstance(text, str) else "")
        validate_document(document)
        with self._inference_lock:
            return self.suite(document, model=self._resolve_model_choice(model), **options)

    def predict_all_levels(self, documents: Sequence[Document], model: str | None) -> list[Record]:
        """Return records that contain the findings of every strictness level. A record may have `error`."""
        model = self._resolve_model_choice(model)
        with self._inference_lock:
            records = self.suite(documents, model=model, threshold=MIN_THRESHOLD)
            for index, record in enumerate(records):
                if "error" not in record and (minimum := self.get_thresholds(record)["threshold"]) < MIN_THRESHOLD:
                    records[index] = self.suite(documents[index], model=model, threshold=minimum)
        return records

    def predict_genres(self, documents: Sequence[Document]) -> list[GenrePrediction | None]:
        with self._inference_lock:
            records = self.get_detector(self.genre_model)(documents)
        for record in records:
            if genre := record.get("genre"):
                genre.update(model=record["model"], revision=record["revision"])
        return [record.get("genre") for record in records]

    def explain(self, detector: Detector, text: str, label: str, *, score: float, language: str | None) -> Explanation:
        if len(text) > MAX_EXPLAINED_LENGTH:
            raise SwaylensError(f"only passages of up to {MAX_EXPLAINED_LENGTH:,} characters are explained here")
        with self._inference_lock:
            return Explainer(detector).explain_sentence(text, label, score, language)

    def get_thresholds(self, record: Record) -> ThresholdFields:
        """Return the default thresholds of the model of `record`, in its language."""
        return resolve_thresholds(self.get_detector(record["model"]).config, record["language"]).fields

    def get_detector(self, name: str | None) -> Detector:
        if name is None or not self._is_offered(name):
            raise SwaylensError("this server does not have that model")
        return self.suite.get_detector(name)

    def find_detector(self, name: str | None, revision: str | None) -> Detector | None:
        """Return the model that a record names, or None if this server lacks that `revision` of it."""
        detector = self.get_detector(name) if self._is_offered(name) else None
        return detector if detector and detector.config.weights_hash == revision else None

    def _is_offered(self, name: str | None) -> bool:
        return name is not None and name != AUTOMATIC and name in (*self.model_choices, self.genre_model)

    def _resolve_model_choice(self, model: str | None) -> str | None:
        model = model or self.model_choices[0]
        if model not in self.model_choices:
            raise SwaylensError(f"choose one of these models: {', '.join(self.model_choices)}")
        return None if model == AUTOMATIC else model


def validate_document(document: Document) -> None:
    if not document.text.strip():
        raise SwaylensError("there is no text")
    if max(len(document.text), len(document.title or "")) > MAX_CHARACTER_COUNT:
        raise SwaylensError(f"the text is too long: the limit here is {MAX_CHARACTER_COUNT:,} characters")
    if len(document.paragraphs) > MAX_PARAGRAPH_COUNT:
        raise SwaylensError(f"the text has too many lines: the limit here is {MAX_PARAGRAPH_COUNT:,}")
