"""The Propaganda Techniques Corpus, in its 2019 and 2020 layouts."""

import logging
from pathlib import Path

from swaylens.formats.readers import add_error_location, read_text
from swaylens.formats.semeval import get_article_id
from swaylens.remote.documents import Annotation
from swaylens.remote.errors import SwaylensError
from swaylens.techniques import LABELS

from ..examples import LabelledExample
from .corpus import Corpus, resolve_label

logger = logging.getLogger(__name__)

_RENAMED = {
    "Bandwagon": "Appeal_to_Popularity",
    "Black-and-White_Fallacy": "False_Dilemma-No_Choice",
    "Obfuscation,Intentional_Vagueness,Confusion": "Obfuscation-Vagueness-Confusion",
    "Reductio_ad_hitlerum": "Guilt_by_Association",
    "Straw_Men": "Straw_Man",
    "Thought-terminating_Cliches": "Conversation_Killer",
}
_KNOWN_2019 = frozenset(LABELS) - {
    "Appeal_to_Hypocrisy",
    "Appeal_to_Time",
    "Appeal_to_Values",
    "Consequential_Oversimplification",
    "Questioning_the_Reputation",
}
# A merged name does not say which of its techniques a span has, so those count as unknown.
_MERGED_2020 = ("Whataboutism,Straw_Men,Red_Herring", "Bandwagon,Reductio_ad_hitlerum")
_KNOWN_2020 = _KNOWN_2019 - {
    "Appeal_to_Popularity",
    "Guilt_by_Association",
    "Obfuscation-Vagueness-Confusion",
    "Red_Herring",
    "Straw_Man",
    "Whataboutism",
}
# The release has one span that lies wholly past the end of its article. It is clipped to nothing.
_ERRATUM = ("776368676", "4187", "4225")


def is_ptc(directory: Path) -> bool:
    return any(directory.glob("article*.txt"))


def read_ptc(directory: Path) -> Corpus:
    """Read one split: a directory of `article<ID>.txt`."""
    corpus = Corpus(
        "PTC",
        credit="Propaganda Techniques Corpus, Da San Martino et al., EMNLP 2019 (QCRI)",
        terms="Research use only",
    )
    held_out = _find_held_out_ids(directory)
    labels_2020 = {path.name: path for path in directory.resolve().parent.glob("*/article*.task2-TC.labels")}
    articles = sorted(directory.glob("article*.txt"))
    for path in articles:
        article = get_article_id(path)
        if held_out & {article, article + "9", article.removesuffix("9")}:
            continue
        labels, known_labels = path.with_suffix(".labels.tsv"), _KNOWN_2019
        if not labels.exists():
            if f"{path.stem}.task2-TC.labels" not in labels_2020:
                raise SwaylensError(f"{path} has no labels: {labels.name} is missing")
            labels, known_labels = labels_2020[f"{path.stem}.task2-TC.labels"], _KNOWN_2020
        text = read_article(path)
        annotations = read_spans(labels, text, corpus)
        corpus.documents.append(
            LabelledExample(text, id=article, language="en", annotations=annotations, known_labels=known_labels)
        )
    if dropped_count := len(articles) - len(corpus.documents):
        logger.info("%s: left out %d articles that recur in dev or test", directory, dropped_count)
    return corpus


def read_article(path: Path) -> str:
    """The text as the corpus's offsets count it: a line end is one character, and so is a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8")
    except UnicodeDecodeError as error:
        raise SwaylensError(f"{path}: an article with labelled offsets must be UTF-8") from error


def read_spans(path: Path, text: str, corpus: Corpus) -> tuple[Annotation, ...]:
    annotations = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        with add_error_location(f"{path}, line {line_number}"):
            columns = [column.strip() for column in line.strip().split("\t")]
            if len(columns) != 4 or not all(offset.removeprefix("-").isdecimal() for offset in columns[2:]):
                raise SwaylensError("expected four tab-separated columns: id, technique, start, end")
            article, name, start, end = columns
            if (article, start, end) == _ERRATUM:
                corpus.clipped_spans += 1
            elif name not in _MERGED_2020:
                label = resolve_label(_RENAMED.get(name, name))
                annotations.append(corpus.create_annotation(label, int(start), int(end), text))
    return tuple(annotations)


def _find_held_out_ids(directory: Path) -> set[str]:
    """Some training articles recur in dev or test, under an id that differs by a trailing 9."""
    directory = directory.resolve()
    if not directory.name.startswith("train"):
        return set()
    splits = [directory.with_name(directory.name.replace("train", split, 1)) for split in ("dev", "test")]
    return {get_article_id(path) for split in splits for path in split.glob("article*.txt")}
