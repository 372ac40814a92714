"""ArMPro: Arabic news paragraphs with spans."""

import json
from collections import defaultdict
from pathlib import Path

from swaylens.formats.readers import ReadOptions, read_rows
from swaylens.techniques import LABELS

from .corpus import Corpus, build_example_from_paragraphs, resolve_label

_FILES = "ArMPro_span_*.jsonl"


def is_armpro(directory: Path) -> bool:
    return any(directory.glob(_FILES)) and (directory / "splits.json").exists()


def read_armpro(directory: Path, split: str) -> Corpus:
    """The authors' files are pooled, and `splits.json` divides them by page."""
    corpus = Corpus("ArMPro", credit="ArMPro V2, Hasanain et al., LREC-COLING 2024", terms="CC BY-NC-SA 4.0")
    pages = defaultdict(list)
    for path in sorted(directory.glob(_FILES)):
        for _, row in read_rows(path, ReadOptions(text_column="paragraph")):
            pages[row["page_id"]].append(row)
    for page in json.loads((directory / "splits.json").read_bytes()).get(split, []):
        paragraphs = [
            (
                row["text"],
                [
                    corpus.create_annotation(resolve_label(span["technique"]), span["start"], span["end"], row["text"])
                    for span in row["labels"]
                ],
            )
            for row in sorted(pages[page], key=lambda row: row["paragraph_id"])
        ]
        corpus.documents.append(
            build_example_from_paragraphs(paragraphs, id=page, language="ar", known_labels=frozenset(LABELS))
        )
    return corpus
