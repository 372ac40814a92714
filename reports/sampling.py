"""A seeded random sample of articles, for validation."""

from collections.abc import Sequence

import numpy as np

from swaylens.remote.errors import SwaylensError
from swaylens.remote.records import Record

from .corpus import Corpus, Filters
from .sources import Source

DEFAULT_SAMPLE_SIZE = 40


def draw_sample(
    findings: Source,
    size: int = DEFAULT_SAMPLE_SIZE,
    *,
    by: str | Sequence[str] = (),
    where: Filters = (),
    seed: int = 0,
) -> list[Record]:
    """Draw `size` records, or all if there are fewer, with each group of `by` in proportion to its article count.

    The records are in random order, so a review that stops early still covers a random sample.
    """
    if size < 1 or seed < 0:
        raise SwaylensError(f"size must be at least 1 and seed at least 0, not {size} and {seed}")
    grouping_names = [by] if isinstance(by, str) else by
    corpus = Corpus(findings, grouping_names, where)
    # Sorting by text makes the sample independent of the order of the records.
    articles = np.array(sorted(corpus.select_articles(), key=corpus.text_keys.__getitem__))
    strata = [corpus.build_grouping(name, "--by").codes[articles] for name in grouping_names]
    indices = articles[draw_stratified_indices(len(articles), size, strata, np.random.default_rng(seed))].tolist()
    records = dict(corpus.iterate_records(indices))
    return [records[index] for index in indices]


def draw_stratified_indices(
    article_count: int, size: int, strata: Sequence[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Sample systematically from the shuffled strata.

    Every article has the same inclusion probability, so the sample is valid for any grouping or filter of a report.
    """
    size = min(size, article_count)
    order = np.lexsort([rng.permutation(article_count), *reversed(strata)])
    return rng.permutation(order[(rng.integers(article_count) + np.arange(size) * article_count) // size])
