"""The SemEval-2023 Task 3 bundle, which users bring themselves: subtask 1 (genre) and 3 (techniques)."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from swaylens.formats.readers import add_error_location, read_text
from swaylens.formats.semeval import DIRECTORY_LANGUAGES, get_article_id
from swaylens.remote.documents import Annotation
from swaylens.remote.errors import SwaylensError
from swaylens.techniques import GENRES, LABELS

from ..examples import LabelledExample
from .corpus import Corpus, resolve_label
from .ptc import read_article, read_spans


def find_language_directories(path: Path) -> dict[str, Path]:
    """The language directories, by language code, of a bundle, of its `data` directory or of one language."""
    path = path.resolve()
    candidates = [path, *(parent / code for parent in (path, path / "data") for code in DIRECTORY_LANGUAGES)]
    return {
        DIRECTORY_LANGUAGES[directory.name]: directory
        for directory in candidates
        if directory.name in DIRECTORY_LANGUAGES and any(directory.glob("*-articles-subtask-?"))
    }


def get_labels_path(directory: Path, split: str, subtask: int) -> Path:
    return directory / f"{split}-labels-subtask-{subtask}.txt"


def has_semeval_dev_split(path: Path, genre: bool) -> bool:
    return any(
        get_labels_path(directory, "dev", get_subtask(genre)).exists()
        for directory in find_language_directories(path).values()
    )


def get_subtask(genre: bool) -> int:
    return 1 if genre else 3


def read_articles(directory: Path, split: str, subtask: int | str) -> list[LabelledExample]:
    """A language's articles without labels. `split` and `subtask` may be `*`."""
    return [
        LabelledExample(read_article(path), id=get_article_id(path), language=DIRECTORY_LANGUAGES[directory.name])
        for path in sorted(directory.glob(f"{split}-articles-subtask-{subtask}/article*.txt"))
    ]


def read_semeval(path: Path, split: str, *, genre: bool) -> Corpus:
    """Every language under `path` that has labels for the split."""
    corpus = Corpus(
        "SemEval-2023 Task 3",
        credit="Piskorski et al., SemEval-2023",
        terms="For the shared task only; not to be passed on",
    )
    subtask = get_subtask(genre)
    labelled = [
        directory
        for directory in find_language_directories(path).values()
        if get_labels_path(directory, split, subtask).exists()
    ]
    if not labelled:
        raise SwaylensError(f"{path}: no {get_labels_path(path, split, subtask).name} in this SemEval directory")
    for directory in labelled:
        articles = {article.id: article for article in read_articles(directory, split, subtask)}
        labels = get_labels_path(directory, split, subtask)
        corpus.documents += _read_genres(articles, labels) if genre else _read_techniques(articles, labels, corpus)
    return corpus


def _read_label_rows(
    path: Path, articles: dict[str, LabelledExample]
) -> Iterator[tuple[str, LabelledExample, list[str]]]:
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip():
            article, *columns = (column.strip() for column in line.split("\t"))
            if article not in articles:
                raise SwaylensError(f"{path}, line {line_number}: there is no article{article}.txt")
            yield f"{path}, line {line_number}", articles[article], [*columns, "", ""]


def _read_genres(articles: dict[str, LabelledExample], path: Path) -> Iterator[LabelledExample]:
    for location, article, (name, *_) in _read_label_rows(path, articles):
        with add_error_location(location):
            genre = resolve_label(name, GENRES)
        yield replace(article, genre=genre)


def _read_techniques(articles: dict[str, LabelledExample], path: Path, corpus: Corpus) -> Iterator[LabelledExample]:
    """The label file decides each paragraph's techniques; the span files only say where they are."""
    by_line: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for location, article, (line, names, *_) in _read_label_rows(path, articles):
        with add_error_location(location):
            if not line.isdecimal():
                raise SwaylensError("expected tab-separated columns: id, paragraph number, techniques")
            labels = [resolve_label(name) for name in names.split(",") if name.strip()]
            if labels and all(paragraph.line != int(line) for paragraph in article.paragraphs):
                raise SwaylensError(f"article{article.id}.txt has no text on line {line}")
            by_line[article.id][int(line)] = labels
    spans_directory = path.with_name(f"{path.stem}-spans")
    for article in articles.values():
        spans_file = spans_directory / f"article{article.id}-labels-subtask-3.txt"
        spanned = replace(
            article, annotations=read_spans(spans_file, article.text, corpus) if spans_file.exists() else ()
        )
        annotations: list[Annotation] = []
        has_spans = spans_directory.is_dir()
        for start, end, _, line_number in article.paragraphs:
            for label in by_line[article.id].get(line_number, ()):
                inside = [span for span in spanned.find_annotations(start, end) if span.label == label]
                annotations += [Annotation(label, max(span.start, start), min(span.end, end)) for span in inside]
                if not inside:
                    annotations.append(Annotation(label, start, end))
                    has_spans = False
        yield replace(article, annotations=tuple(annotations), known_labels=frozenset(LABELS), has_spans=has_spans)
