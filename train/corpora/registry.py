"""The registry of corpus formats."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from swaylens.formats.readers import ReadOptions, is_tabular_file
from swaylens.remote.errors import SwaylensError

from .armpro import is_armpro, read_armpro
from .corpus import Corpus
from .fallacies import is_fallacies, read_fallacies
from .genre import is_genre_collection, read_genre_collection, read_unlabelled_genre_collection
from .model_labelled import BUNDLED_CORPORA, is_model_labelled, read_model_labelled
from .ptc import is_ptc, read_ptc
from .rows import read_labelled_rows
from .semeval import find_language_directories, has_semeval_dev_split, read_semeval
from .slavic import is_slavic, read_slavic

SPLITS = ("train", "dev", "test")


class ReadRequest(NamedTuple):
    #: The path as the user gave it.
    location: Path
    split: str
    #: The labels that rows may use.
    labels: tuple[str, ...]
    genre: bool
    read_options: ReadOptions | None


class CorpusSpec(NamedTuple):
    matches: Callable[[Path], bool]
    read: Callable[[Path, ReadRequest], list[Corpus]]
    #: Takes the location and `genre`. Without a dev split, training holds out a fraction of the documents.
    has_dev_split: Callable[[Path, bool], bool] = lambda location, genre: True
    #: Whether the corpus never supplies dev data.
    is_train_only: bool = False
    #: Whether each split is a file or subdirectory. `matches` and `read` then take the path of the split.
    has_split_paths: bool = False
    #: Reads text for pretraining and distillation. None reads the location as `predict` does.
    read_unlabelled: Callable[[Path], list[Corpus]] | None = None
    #: Whether the corpus's own annotators labelled it.
    is_human_labelled: bool = False


def _find_split_path(root: Path, split: str) -> Path | None:
    paths = [
        path
        for path in (sorted(root.iterdir()) if root.is_dir() else ())
        if path.name.lower().partition(".")[0] in (split, f"{split}-articles")
        and (path.is_dir() or is_tabular_file(path))
    ]
    if paths[1:]:
        raise SwaylensError(f"{root} has two {split} splits, {paths[0].name} and {paths[1].name}; name one")
    return paths[0] if paths else None


def _has_dev_path(location: Path, genre: bool) -> bool:
    return _find_split_path(location, "dev") is not None


def _read_rows_split(path: Path, request: ReadRequest) -> list[Corpus]:
    others = [other for name in SPLITS if name != request.split and (other := _find_split_path(request.location, name))]
    return [read_labelled_rows(path, request.labels, request.read_options, genre=request.genre, other_splits=others)]


#: The first entry that matches a location reads it.
CORPORA = {
    "semeval": CorpusSpec(
        lambda path: bool(find_language_directories(path)),
        lambda path, request: [read_semeval(path, request.split, genre=request.genre)],
        has_semeval_dev_split,
        is_human_labelled=True,
    ),
    "slavic": CorpusSpec(is_slavic, lambda path, request: [read_slavic(path, request.split)], is_human_labelled=True),
    "armpro": CorpusSpec(is_armpro, lambda path, request: [read_armpro(path, request.split)], is_human_labelled=True),
    "genre": CorpusSpec(
        is_genre_collection,
        lambda path, request: read_genre_collection(path, request.split),
        read_unlabelled=read_unlabelled_genre_collection,
    ),
    "fallacies": CorpusSpec(
        is_fallacies,
        lambda path, request: read_fallacies(path, request.split),
        is_train_only=True,
        read_unlabelled=lambda path: read_fallacies(path, "train"),
        is_human_labelled=True,
    ),
    "model-labelled": CorpusSpec(
        is_model_labelled, lambda path, request: [read_model_labelled(path, request.split, genre=request.genre)]
    ),
    "rows": CorpusSpec(
        lambda path: path.is_file() and is_tabular_file(path), _read_rows_split, _has_dev_path, has_split_paths=True
    ),
    "ptc": CorpusSpec(
        is_ptc, lambda path, request: [read_ptc(path)], _has_dev_path, has_split_paths=True, is_human_labelled=True
    ),
}


def resolve_location(location: str | Path) -> Path:
    """A bundled corpus's name stands for its directory, unless a path of that name exists."""
    return Path(location) if Path(location).exists() else BUNDLED_CORPORA.get(str(location), Path(location))


def resolve_corpus(location: Path, split: str) -> tuple[CorpusSpec, Path]:
    """The format of `location`, and the path that its reader takes for `split`."""
    for spec in CORPORA.values():
        path = (_find_split_path(location, split) or location) if spec.has_split_paths else location
        if spec.matches(path):
            return spec, path
    raise SwaylensError(f"{path}: not a file of labelled rows, a known corpus, or a directory with a {split} split")
