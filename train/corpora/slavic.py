"""The Slavic persuasion corpus: Polish and Bulgarian parliament, Russian social media; no spans."""

import ast
import json
from collections import defaultdict
from pathlib import Path

from swaylens.formats.readers import ReadOptions, read_rows
from swaylens.techniques import LABELS

from .corpus import Corpus, build_example_from_paragraphs, create_full_text_annotations, resolve_label

_LANGUAGES = ("PL", "RU", "BG")
_UNSUPPORTED_LABELS = ("Appeal_to_Pity", "False_Equivalence")


def is_slavic(directory: Path) -> bool:
    return bool(_find_language_directories(directory))


def read_slavic(directory: Path, split: str) -> Corpus:
    """The corpus or one language's directory. The authors' files share documents, so `splits.json` divides them."""
    corpus = Corpus(
        "Slavic persuasion corpus",
        credit="A Corpus of Persuasion Techniques in Slavic Languages, LREC 2026 (SlavicNLP)",
        terms="MIT licence that names software; no separate data terms",
    )
    for subcorpus in _find_language_directories(directory):
        language = subcorpus.name.lower()
        sentences = defaultdict(list)
        for path in sorted(subcorpus.glob("*.csv")):
            for _, row in read_rows(path, ReadOptions(text_column="content")):
                labels = [
                    resolve_label(name)
                    for name in ast.literal_eval(row["techniques"])
                    if name not in _UNSUPPORTED_LABELS
                ]
                sentences[row["filename"]].append((int(row["start"]), row["text"], labels))
        corpus.documents += [
            build_example_from_paragraphs(
                ((text, create_full_text_annotations(text, labels)) for _, text, labels in sorted(sentences[name])),
                id=name,
                language=language,
                known_labels=frozenset(LABELS),
                has_spans=False,
            )
            for name in json.loads((subcorpus.parent / "splits.json").read_bytes())[language].get(split, [])
        ]
    return corpus


def _find_language_directories(directory: Path) -> list[Path]:
    directory = directory.resolve()
    subcorpora = [directory] if directory.name in _LANGUAGES else [directory / name for name in _LANGUAGES]
    return [subcorpus for subcorpus in subcorpora if subcorpus.is_dir() and (subcorpus.parent / "splits.json").exists()]
