"""Records as a SemEval-2023 Task 3 submission."""

from collections.abc import Iterable
from typing import TextIO

from swaylens.remote.records import Record

from ..semeval import get_article_id


def write_submission(records: Iterable[Record], output: TextIO) -> None:
    """Write subtask 1 for records with a genre, and otherwise subtask 3, with one row per paragraph."""
    for record in records:
        article_id = " ".join(get_article_id(record["id"]).split())
        if genre := record.get("genre"):
            output.write(f"{article_id}\t{genre['label']}\n")
            continue
        for paragraph in record["paragraphs"]:
            labels = ",".join(sorted(finding["label"] for finding in paragraph["techniques"]))
            output.write(f"{article_id}\t{paragraph['line']}\t{labels}\n")
