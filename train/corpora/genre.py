"""The genre collection: directories of `articles.jsonl.gz`, split by outlet and stripped of boilerplate."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any
from zlib import crc32

from swaylens.formats.readers import read_rows

from ..examples import LabelledExample
from .corpus import Corpus

_FILE = "articles.jsonl.gz"
_TEST_ONLY = "core"
_SPLIT_FRACTIONS = {"train": 0.7, "test": 0.2, "dev": 0.1}
_SOURCES = {
    "allsides": ("Article-Bias-Prediction, Baly et al.; genre by a rule on the URL and source", "Apache-2.0"),
    "core": ("CORE, TurkuNLP", "Annotations CC BY-SA 4.0"),
    "fresada": ("FreSaDa, Ionescu and Chifu", "CC BY-NC-SA 4.0"),
    "golbeck": ("Fake news and satire corpus, Golbeck et al.", "Research use only"),
    "spanish": ("Spanish Fake News Corpus, Posadas-Durán et al.; model-labelled by site", "CC BY 4.0"),
}
# "NEW YORK — ", "México.- ", "Washington (CNN) "
_DATELINE = re.compile(r"^[^\n.!?\"“«]{0,40}?(?:\.? ?[—–](?<![a-z][—–])|\.-| --? |\([A-Z][\w ]+\))[ —–-]*")
_MIN_LINE_WORD_COUNT = 6  # words; shorter ones are mostly bylines, credits and buttons

type Row = dict[str, Any]


def is_genre_collection(directory: Path) -> bool:
    return any((subcorpus / _FILE).exists() for subcorpus in (directory, *map(directory.joinpath, _SOURCES)))


def read_genre_collection(directory: Path, split: str) -> list[Corpus]:
    """The collection, or one of its corpora. CORE is for testing only, and is read only when named."""
    directory = directory.resolve()
    is_subcorpus = (directory / _FILE).exists()
    root = directory.parent if is_subcorpus else directory
    subcorpora = [root / name for name in _SOURCES if name != _TEST_ONLY and (root / name / _FILE).exists()]
    rows = {
        subcorpus: [row for _, row in read_rows(subcorpus / _FILE)]
        for subcorpus in {*subcorpora, *([directory] if is_subcorpus else [])}
    }
    outlets = _assign_outlets_to_splits(
        [row for subcorpus in sorted(rows) if subcorpus.name != _TEST_ONLY for row in rows[subcorpus]]
    )
    corpora = []
    for subcorpus in [directory] if is_subcorpus else subcorpora:
        corpus = Corpus(subcorpus.name, *_SOURCES.get(subcorpus.name, ()))
        line_counts = Counter(line for row in rows[subcorpus] for line in set(row["text"].splitlines()))
        for row in rows[subcorpus]:
            if _get_split(row, subcorpus, outlets) == split and (text := _strip_boilerplate(row, line_counts)):
                corpus.documents.append(
                    LabelledExample(
                        text, id=row["id"], title=row["title"] or None, language=row["language"], genre=row["label"]
                    )
                )
        corpora.append(corpus)
    return corpora


def read_unlabelled_genre_collection(directory: Path) -> list[Corpus]:
    """The train and dev articles. Test outlets are excluded, so that they stay held out."""
    pairs = zip(read_genre_collection(directory, "train"), read_genre_collection(directory, "dev"), strict=True)
    return [replace(train, documents=train.documents + dev.documents) for train, dev in pairs]


def _get_split(row: Row, subcorpus: Path, outlets: dict[str, str]) -> str:
    if subcorpus.name == _TEST_ONLY:
        return "test"
    if row.get("outlet"):
        return outlets[row["outlet"]]
    if row.get("split") == "test":  # FreSaDa names no outlets, but its test split has distinct ones.
        return "test"
    return "dev" if "split" in row and crc32(row["id"].encode()) % 8 == 0 else "train"


def _assign_outlets_to_splits(rows: list[Row]) -> dict[str, str]:
    """Assign each outlet, largest first, to the split with the largest deficit in its language and genres."""
    outlets: dict[str, Counter] = defaultdict(Counter)
    for row in rows:
        if row.get("outlet"):
            outlets[row["outlet"]][row["language"], row["label"]] += 1
    totals = sum(outlets.values(), Counter())
    deficits = {
        split: {stratum: fraction * total for stratum, total in totals.items()}
        for split, fraction in _SPLIT_FRACTIONS.items()
    }
    outlet_splits = {}
    for outlet, strata in sorted(outlets.items(), key=lambda item: (-item[1].total(), item[0])):
        split = max(
            deficits, key=lambda split: sum(deficits[split][stratum] * count for stratum, count in strata.items())
        )
        outlet_splits[outlet] = split
        for stratum, count in strata.items():
            deficits[split][stratum] -= count
    return outlet_splits


def _strip_boilerplate(row: Row, line_counts: Counter) -> str:
    """The text without its title, dateline and boilerplate, and with masked numbers as digits."""
    lines = [
        line.strip()
        for line in row["text"].splitlines()
        if len(line.split()) >= _MIN_LINE_WORD_COUNT and line_counts[line] < 3 and line.strip() != row["title"].strip()
    ]
    return _DATELINE.sub("", "\n".join(lines)).replace("*NUMBER*", "0")
