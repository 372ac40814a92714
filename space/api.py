"""The operations that the page's scripts call. Each request contains all that it needs, so none has a session."""

import base64
import io
import json
from collections.abc import Callable, Mapping
from typing import Any

from swaylens.formats.highlighting import build_weighted_words
from swaylens.formats.readers import ReadOptions
from swaylens.formats.writers import OUTPUT_FORMATS, STREAM
from swaylens.formats.writers.json_lines import write_json_lines
from swaylens.remote.detector import compute_text_hash
from swaylens.remote.documents import Document
from swaylens.remote.errors import SwaylensError
from swaylens.remote.records import ParagraphRecord, Record
from swaylens.reports import draw_sample

from .articles import StoredRecord, build_article, filter_to_level
from .reporting import ReportRequest, build_requested_report, list_column_values
from .reviews import Review, build_review_row, build_validation_row
from .service import MAX_CHARACTER_COUNT, Service, validate_document
from .strictness import DEFAULT_STRICTNESS, build_level_thresholds
from .uploads import read_upload

MAX_BATCH_SIZE = 8


class PageApi:
    def __init__(self, service: Service) -> None:
        self._service = service
        operations: list[Callable[..., Any]] = [
            self.read_file,
            self.score_documents,
            self.predict_genres,
            self.has_model,
            self.explain_passage,
            self.export_findings,
            self.export_reviews,
            self.list_columns,
            self.render_report,
            self.export_rates,
            self.draw_sample_ids,
        ]
        self._operations = {operation.__name__: operation for operation in operations}

    def handle_request(self, request_json: str) -> str:
        """Both are JSON strings, so Gradio does not inspect a visitor's columns or reject a lone surrogate."""
        request = json.loads(request_json)
        try:
            return json.dumps({"result": self._operations[request["operation"]](**request["parameters"])})
        except SwaylensError as error:
            return json.dumps({"error": str(error)})

    def read_file(self, name: str, content: str, text_column: str, encoding: str) -> dict[str, Any]:
        options = ReadOptions(text_column=text_column.strip() or "text", encoding=encoding.strip() or None)
        return vars(read_upload(self._service, base64.b64decode(content), name, options))

    def score_documents(self, documents: list[dict[str, Any]], model: str) -> list[dict[str, Any]]:
        """Return an article, or an object with `error`, for each of `documents`."""
        batch = _parse_batch(documents)
        articles: list[dict[str, Any]] = []
        for document, record in zip(batch, self._service.predict_all_levels(batch, model), strict=True):
            if "error" in record:
                articles.append({"error": record["error"]})
                continue
            level_thresholds = build_level_thresholds(self._service.get_thresholds(record), has_lower_scores=True)
            config = self._service.get_detector(record["model"]).config
            articles.append(
                build_article({"record": record, "level_thresholds": level_thresholds}, config, text=document.text)
            )
        return articles

    def predict_genres(self, documents: list[dict[str, Any]]) -> list[Any]:
        return self._service.predict_genres(_parse_batch(documents))

    def has_model(self, model: str | None, revision: str | None) -> bool:
        return self._service.find_detector(model, revision) is not None

    def explain_passage(
        self, model: str | None, revision: str | None, text: str, label: str, score: float, language: str | None
    ) -> dict[str, Any]:
        if not (detector := self._service.find_detector(model, revision)):
            raise SwaylensError("this server does not have the model that gave this result, so it cannot explain it")
        explanation = self._service.explain(detector, text, label, score=score, language=language)
        passage: ParagraphRecord = {"start": 0, "end": len(text), "text": text, "line": 1, "techniques": []}
        return {**explanation, "words": [word._asdict() for word in build_weighted_words(passage, explanation)]}

    def export_findings(self, articles: list[StoredRecord], strictness: int, format_name: str) -> str:
        records = _filter_records(articles, strictness)
        output_format, model_scores = OUTPUT_FORMATS[format_name], self._collect_model_scores(records)
        return _encode_file(
            lambda output: output_format.write_records(records, output, get_model_scores=model_scores.__getitem__),
            is_binary=output_format.is_binary,
        )

    def export_reviews(self, reviews: list[Review], model_labels: list[str], is_validation: bool) -> str:
        rows = [
            build_validation_row(review, model_labels) if is_validation else build_review_row(review)
            for review in reviews
        ]
        return _encode_file(lambda output: write_json_lines(rows, output))

    def list_columns(self, records: list[Record]) -> dict[str, list[str]]:
        return list_column_values(records)

    def render_report(self, articles: list[StoredRecord], strictness: int, request: ReportRequest) -> dict[str, Any]:
        report = build_requested_report(_filter_records(articles, strictness), request)
        return {
            "html": report.to_html(),
            "group_names": list(dict.fromkeys(row["group"] for row in report.rows if row["group_by"] != "all")),
            "overall_row": next(row for row in report.rows if row["group_by"] == row["technique"] == "all"),
        }

    def export_rates(
        self, articles: list[StoredRecord], strictness: int, request: ReportRequest, format_name: str
    ) -> str:
        report = build_requested_report(_filter_records(articles, strictness), request)
        if format_name == "xlsx":
            return base64.b64encode(report.to_xlsx()).decode()
        return _encode_file(lambda output: output.write(report.to_csv()))

    def draw_sample_ids(self, articles: list[StoredRecord], size: int, by: str, seed: int) -> list[str]:
        records = _filter_records(articles, DEFAULT_STRICTNESS)
        return [record["id"] for record in draw_sample(records, size, by=by or (), seed=seed)]

    def _collect_model_scores(self, records: list[Record]) -> dict[Any, Mapping[str, Any]]:
        """A model has no scores if any of its records is from a revision that this server lacks."""
        model_scores: dict[Any, Mapping[str, Any]] = {}
        for model, revision in {(record["model"], record.get("revision")) for record in records}:
            detector = self._service.find_detector(model, revision)
            model_scores[model] = detector.config.scores if detector and model not in model_scores else {}
        return model_scores


def _filter_records(articles: list[StoredRecord], strictness: int) -> list[Record]:
    return [filter_to_level(article, strictness) for article in articles]


def _parse_batch(documents: list[dict[str, Any]]) -> list[Document]:
    """A pasted text has no id, so its hash is used."""
    if len(documents) > MAX_BATCH_SIZE:
        raise SwaylensError(f"a request has {len(documents)} documents; the limit is {MAX_BATCH_SIZE}")
    batch = [
        # One more character than the limit suffices for the error.
        Document(
            **{
                "id": compute_text_hash(fields["text"])[:12],
                **fields,
                "text": fields["text"][: MAX_CHARACTER_COUNT + 1],
            }
        )
        for fields in documents
    ]
    for document in batch:
        validate_document(document)
    return batch


def _encode_file(write_content: Callable[[Any], None], *, is_binary: bool = False) -> str:
    """Return the base64 of what `write_content` writes to a stream in memory."""
    content = io.BytesIO()
    output = content if is_binary else io.TextIOWrapper(content, **STREAM)
    write_content(output)
    output.flush()
    return base64.b64encode(content.getvalue()).decode()
