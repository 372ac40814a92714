"""Four corpora of labelled rows that a large language model labelled by `docs/labelling.md`. No person checked them."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from swaylens.formats.readers import read_rows
from swaylens.techniques import GENRES, LABELS

from ..examples import LabelledExample
from .corpus import Corpus
from .rows import read_labelled_rows

#: The corpora that ship with swaylens, by the name that stands for their path.
BUNDLED_CORPORA = {"written": Path(__file__).parent / "written"}
# Their articles are also in the genre collection, whose test split must stay unseen.
_GENRE_COLLECTION_SOURCES = ("allsides", "fakenewses", "fresada", "golbeck")


class _Description(NamedTuple):
    credit: str
    terms: str
    label_source: str
    #: The fields of its rows, by which it is told from a user's directory of the same name.
    fields: set[str]


_DESCRIPTIONS = {
    "news": _Description(
        "Article-Bias-Prediction, Baly et al.; model-labelled", "Apache-2.0", "model", {"kind", "outlet", "lean"}
    ),
    "native": _Description(
        "The sources in docs/models.md; model-labelled", "Research use only; CC BY-NC-SA", "model", {"kind", "source"}
    ),
    "parallel": _Description(
        "NTREX, Microsoft Translator; model-labelled", "CC BY-SA 4.0", "model", {"paragraph_labels"}
    ),
    "written": _Description("swaylens; model-written and model-labelled", "Apache-2.0", "synthetic", {"kind"}),
}


def is_model_labelled(directory: Path) -> bool:
    description, path = _DESCRIPTIONS.get(directory.resolve().name), directory / "dev.jsonl.gz"
    if not description or not path.is_file():
        return False
    _, row = next(read_rows(path), ("", {}))
    return row.keys() >= {"known_labels", *description.fields}


def read_model_labelled(directory: Path, split: str, *, genre: bool) -> Corpus:
    """With `genre`, the rows whose `kind` is a genre."""
    name, path = directory.resolve().name, directory / f"{split}.jsonl.gz"
    credit, terms, label_source, _ = _DESCRIPTIONS[name]
    documents = read_labelled_rows(path, LABELS, None, genre=False).documents if path.exists() else []
    if genre:
        documents = [
            LabelledExample(document.text, id=document.id, language=document.language, genre=document.columns["kind"])
            for document in documents
            if document.columns.get("kind") in GENRES
            and document.columns.get("source") not in _GENRE_COLLECTION_SOURCES
        ]
    return Corpus(name, credit, terms, [replace(document, label_source=label_source) for document in documents])
