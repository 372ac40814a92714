"""Three corpora of fallacies in comments and games. They are not news, so they are used for training only."""

import re
from collections.abc import Iterator
from pathlib import Path

from swaylens.formats.readers import ReadOptions, read_rows
from swaylens.remote.documents import Annotation

from ..examples import LabelledExample
from .corpus import Corpus, create_full_text_annotations, replace_line_breaks

_REDDIT = {
    "authority": "Appeal_to_Authority",
    "blackwhite": "False_Dilemma-No_Choice",
    "population": "Appeal_to_Popularity",
    "slippery_slope": "Consequential_Oversimplification",
    "tradition": "Appeal_to_Values",
    "worse_problems": "Red_Herring",
}
# The other classes, such as "ad hominem", each cover several of our techniques.
_ARGOTARIO = {"Irrelevant Authority": "Appeal_to_Authority", "Red Herring": "Red_Herring"}
_FALLACYES = {
    "ad populum": "Appeal_to_Popularity",
    "fallacy of credibility": "Appeal_to_Authority",
    "fallacy of extension": "Straw_Man",
    "false dilemma": "False_Dilemma-No_Choice",
}


def is_fallacies(directory: Path) -> bool:
    return any(_find_subcorpora(directory))


def read_fallacies(directory: Path, split: str) -> list[Corpus]:
    """The collection, or one of its corpora."""
    return [
        Corpus(name, credit, terms, [document for path in paths if split == "train" for document in read(path)])
        for (name, credit, terms), read, paths in _find_subcorpora(directory)
    ]


def _read_reddit(path: Path) -> Iterator[LabelledExample]:
    label = _REDDIT[path.name.removesuffix("_annotated.csv")]
    for _, row in read_rows(path, ReadOptions(text_column="parent")):
        text = " ".join(row["text"].split())
        # The offsets are often wrong, so the span is located by its text. Their white space was lost.
        match = re.search(r"\s*".join(map(re.escape, "".join(row["fallacy_highlighted"].split()))), text)
        if row["fallacy_exists"] != "1":
            yield LabelledExample(text, language="en", known_labels=frozenset([label]))
        elif match and match.group():
            span = Annotation(label, *match.span())
            yield LabelledExample(text, language="en", annotations=(span,), known_labels=frozenset([label]))
        else:
            yield _build_spanless_example(text, "en", label, {label: label})


def _read_argotario(path: Path) -> Iterator[LabelledExample]:
    for line in path.read_text(encoding="utf-8").split("\n")[1:]:  # Its quotation marks are text.
        if len(cells := line.split("\t")) == 9:
            *_, intended, voted, _, text = cells
            yield _build_spanless_example(
                text, path.name.split("-")[1], intended if voted == "-" else voted, _ARGOTARIO
            )


def _read_fallacyes(path: Path) -> Iterator[LabelledExample]:
    return (_build_spanless_example(row["text"], "es", row["label"], _FALLACYES) for _, row in read_rows(path))


def _build_spanless_example(text: str, language: str, name: str, labels: dict[str, str]) -> LabelledExample:
    return LabelledExample(
        replace_line_breaks(text),
        language=language,
        annotations=create_full_text_annotations(text, [labels[name]] if name in labels else []),
        known_labels=frozenset(labels.values()),
        has_spans=False,
    )


_SUBCORPORA = {
    "reddit/*_annotated.csv": (("Reddit fallacies", "Sahai et al., ACL 2021", "MIT"), _read_reddit),
    "argotario/arguments-*.tsv": (("Argotario", "Habernal et al., EMNLP 2017 and LREC 2018", "CC0"), _read_argotario),
    "fallacyes/FallacyES-spontaneous.csv": (("FallacyES", "Cruz et al., 2023 (ITALIC)", "CC BY 3.0"), _read_fallacyes),
}


def _find_subcorpora(directory: Path) -> Iterator[tuple]:
    for pattern, (metadata, read) in _SUBCORPORA.items():
        if paths := sorted([*directory.glob(pattern), *directory.glob(Path(pattern).name)]):
            yield metadata, read, paths
