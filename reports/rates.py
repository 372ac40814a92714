"""Every group's rates: as found, standardized, corrected, and relative to a reference group."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from .correction import ValidationSample
from .grouping import Grouping
from .intervals import Estimate, RateEstimate, combine_strata, estimate_rate, estimate_ratio

#: A group is standardized over the strata that it has if they make up this much of the corpus's words.
MIN_STRATUM_COVERAGE = 0.95
_MAX_REWEIGHTING_P_VALUE = 0.05
_MAX_REJECTION_P_VALUE = 0.001


@dataclass
class GroupRates:
    """Arrays have an element for all techniques together, and then one for each technique."""

    name: str
    #: Without duplicates.
    article_indices: np.ndarray
    duplicate_count: int
    word_count: int
    finding_counts: np.ndarray
    unquoted_word_count: int
    unquoted_finding_counts: np.ndarray
    validation_count: int
    #: "rate", and "standardized_rate" and "corrected_rate" where the data determines them.
    rates: dict[str, RateEstimate]
    #: The intervals of `rates` and of their ratios, under the names of the table's columns.
    estimates: dict[str, Estimate] = field(init=False)

    def __post_init__(self) -> None:
        self.estimates = {name: rate.compute_interval() for name, rate in self.rates.items()}

    def add_ratios(self, reference: "GroupRates") -> None:
        for name in self.rates.keys() & reference.rates.keys():
            ratio = estimate_ratio(self.rates[name], reference.rates[name])
            undefined = np.full_like(ratio.value, np.nan)
            self.estimates[f"{name}_ratio"] = (
                Estimate(ratio.value, undefined, undefined) if self is reference else ratio
            )


class Comparison(NamedTuple):
    grouping: Grouping
    groups: list[GroupRates]
    reference: GroupRates | None


@dataclass
class RateCalculator:
    """Arrays have a row for each article of the corpus."""

    counts: np.ndarray
    word_counts: np.ndarray
    unquoted_counts: np.ndarray
    unquoted_word_counts: np.ndarray
    #: The counts before reviews, since a correction needs the same predictor inside and outside its sample.
    model_counts: np.ndarray
    clusters: np.ndarray | None = None
    strata: np.ndarray | None = None
    #: Each stratum's share of the corpus's words.
    stratum_weights: np.ndarray | None = None
    validation: ValidationSample | None = None
    #: Each article's row in `validation`, or -1.
    validation_rows: np.ndarray | None = None

    def compute_group_rates(
        self, name: str, indices: np.ndarray, *, duplicate_count: int = 0, is_correctable: bool = True
    ) -> GroupRates:
        rates = {"rate": self._estimate_rate(self.counts, indices)}
        if standardized_rate := self._standardize_rate(indices):
            rates["standardized_rate"] = standardized_rate
        validated = indices[:0]
        if self.validation and self.validation_rows is not None:
            validated = indices[self.validation_rows[indices] >= 0]
            if is_correctable:
                rates["corrected_rate"] = self.validation.correct_rate(
                    self._estimate_rate(self.model_counts, indices),
                    self.validation_rows[validated],
                    None if self.clusters is None else self.clusters[validated],
                )
        return GroupRates(
            name,
            indices,
            duplicate_count,
            int(self.word_counts[indices].sum()),
            self.counts[indices].sum(0),
            int(self.unquoted_word_counts[indices].sum()),
            self.unquoted_counts[indices].sum(0),
            len(validated),
            rates,
        )

    def _estimate_rate(self, counts: np.ndarray, indices: np.ndarray) -> RateEstimate:
        clusters = None if self.clusters is None else self.clusters[indices]
        return estimate_rate(counts[indices], self.word_counts[indices], clusters)

    def _standardize_rate(self, indices: np.ndarray) -> RateEstimate | None:
        if self.strata is None or self.stratum_weights is None:
            return None
        codes = np.unique(strata := self.strata[indices])
        if self.stratum_weights[codes].sum() < MIN_STRATUM_COVERAGE:
            return None
        estimates = [self._estimate_rate(self.counts, indices[strata == code]) for code in codes]
        return combine_strata(estimates, self.stratum_weights[codes])


class SampleWeighting(NamedTuple):
    #: One for each article of the corpus.
    weights: np.ndarray
    #: The grouping over which the validation sample is out of proportion, if there is one.
    grouping: Grouping | None = None
    #: False if some of its groups have no validation article, so that no weights can represent them.
    is_representative: bool = True


def compute_sample_weights(
    groupings: list[Grouping], articles: np.ndarray, is_validated: np.ndarray
) -> SampleWeighting:
    """Post-stratify by the grouping whose proportions the validation sample misses most, if it misses any."""
    weighting, min_p_value = SampleWeighting(np.ones(len(is_validated))), _MAX_REWEIGHTING_P_VALUE
    for grouping in groupings:
        codes = grouping.codes[articles]
        sizes = np.bincount(codes, minlength=len(grouping.group_names))
        sample_sizes = np.bincount(codes, is_validated[articles], minlength=len(sizes))
        expected, observed = sizes[sizes > 0] * sample_sizes.sum() / len(articles), sample_sizes[sizes > 0]
        # The floor keeps one article from a tiny group from deciding the test.
        p_value = chdtrc(len(expected) - 1, ((observed - expected) ** 2 / np.maximum(expected, 1)).sum())
        is_representative = sizes[sample_sizes > 0].sum() >= MIN_STRATUM_COVERAGE * len(articles)
        if p_value < min_p_value and (is_representative or p_value < _MAX_REJECTION_P_VALUE):
            weights = (sizes / np.maximum(sample_sizes, 1))[grouping.codes]
            weighting, min_p_value = SampleWeighting(weights, grouping, is_representative), p_value
    return weighting
