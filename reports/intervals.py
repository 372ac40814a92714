"""Rates per 1,000 words and their ratios, with 95% confidence intervals. Arrays have a column for each technique."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri, stdtrit

WORDS_PER_RATE = 1000
_TAIL_PROBABILITY = 0.025


class Estimate(NamedTuple):
    """NaN stands for a value or bound that the data does not determine."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True)
class RateEstimate:
    value: np.ndarray
    variance: np.ndarray
    degrees_of_freedom: np.ndarray | float
    #: How much one more finding would raise `value`.
    increment: np.ndarray | float
    #: The clusters, and each one's jackknife deviation, from which the covariance of two groups follows.
    cluster_ids: np.ndarray | None = None
    deviations: np.ndarray | None = None

    @np.errstate(all="ignore")
    def compute_interval(self) -> Estimate:
        """A gamma interval (Fay and Feuer, 1997), widened as Student's t is for an estimated variance.

        It is skewed as counts are, and is the exact Poisson interval for a count of 0.
        """
        has_interval = np.asarray(self.degrees_of_freedom) > 0
        quantile = stdtrit(np.where(has_interval, self.degrees_of_freedom, np.nan), 1 - _TAIL_PROBABILITY)
        variance = self.variance * (quantile / ndtri(1 - _TAIL_PROBABILITY)) ** 2
        # Findings come in bursts, so the next observation may be several findings (Korn and Graubard, 1998).
        increment = np.fmax(self.increment, np.fmin(self.variance / self.value, np.sqrt(self.variance)))
        # A gamma quantile is always positive, but a value well within its standard error does not exclude 0.
        is_positive = self.value**2 > np.maximum(self.variance / 2, variance / 5)
        lower = np.where(is_positive, _compute_gamma_quantile(self.value, variance, _TAIL_PROBABILITY), 0)
        variance = np.where(self.variance == 0, 0, variance)  # A count of 0 has a bound even in one article.
        upper = _compute_gamma_quantile(self.value + increment, variance + increment**2, 1 - _TAIL_PROBABILITY)
        return Estimate(self.value, np.where(np.isnan(upper), np.nan, lower), upper)


def _compute_gamma_quantile(mean: np.ndarray, variance: np.ndarray, probability: float) -> np.ndarray:
    return gammaincinv(mean**2 / variance, probability) * variance / mean


def sum_by_code(values: np.ndarray, codes: np.ndarray, code_count: int) -> np.ndarray:
    sums = np.zeros((code_count, *values.shape[1:]))
    np.add.at(sums, codes, values)
    return sums


def compute_jackknife_deviations(residuals: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
    """The scaled change in a rate when each cluster is left out. Their squares sum to the jackknife variance."""
    cluster_count = len(word_counts)
    other_word_counts = np.maximum(word_counts.sum() - word_counts, 1)
    return WORDS_PER_RATE * np.sqrt((cluster_count - 1) / cluster_count) * residuals / other_word_counts[:, None]


def estimate_rate(counts: np.ndarray, word_counts: np.ndarray, clusters: np.ndarray | None = None) -> RateEstimate:
    """Estimate total findings over total words. Without `clusters`, each article is resampled on its own."""
    cluster_ids = None
    if clusters is not None:
        cluster_ids, codes = np.unique(clusters, return_inverse=True)
        counts, word_counts = (sum_by_code(values, codes, len(cluster_ids)) for values in (counts, word_counts))
    increment = WORDS_PER_RATE / word_counts.sum()
    value = increment * counts.sum(0)
    deviations = compute_jackknife_deviations(counts - np.outer(word_counts, value / WORDS_PER_RATE), word_counts)
    # The Poisson variance is a lower bound, since a few articles can have equal rates by chance.
    variance = np.maximum((deviations**2).sum(0), increment * value)
    return RateEstimate(
        value, variance, len(word_counts) - 1, increment, cluster_ids, None if clusters is None else deviations
    )


def combine_strata(estimates: list[RateEstimate], weights: np.ndarray) -> RateEstimate:
    """The weighted mean of the strata's rates, with Satterthwaite's degrees of freedom."""
    weights = weights / weights.sum()
    value = weights @ np.array([estimate.value for estimate in estimates])
    increments = weights * [estimate.increment for estimate in estimates]
    degrees = np.array([estimate.degrees_of_freedom for estimate in estimates])
    # A stratum of one cluster has no variance of its own, so its distance from the mean stands in.
    variance = weights**2 @ np.array(
        [
            np.maximum(estimate.variance, (estimate.value - value) ** 2 * (estimate.degrees_of_freedom == 0))
            for estimate in estimates
        ]
    )
    variance_shares = weights * increments
    degrees_of_freedom = variance_shares.sum() ** 2 / (variance_shares**2 / np.maximum(degrees, 1)).sum()
    degrees_of_freedom = min(degrees_of_freedom, degrees.sum() + len(estimates) - 1)
    if estimates[0].cluster_ids is None:
        return RateEstimate(value, variance, degrees_of_freedom, increments.max())
    cluster_ids, codes = np.unique(np.concatenate([np.asarray(e.cluster_ids) for e in estimates]), return_inverse=True)
    weighted = np.concatenate(
        [weight * estimate.deviations for weight, estimate in zip(weights, estimates, strict=True)]
    )
    deviations = sum_by_code(weighted, codes, len(cluster_ids))
    variance = np.maximum(variance, (deviations**2).sum(0))
    degrees_of_freedom = min(degrees_of_freedom, len(cluster_ids) - 1)
    return RateEstimate(value, variance, degrees_of_freedom, increments.max(), cluster_ids, deviations)


@np.errstate(all="ignore")
def estimate_ratio(numerator: RateEstimate, denominator: RateEstimate) -> Estimate:
    """Combine the two rates' intervals (MOVER: Donner and Zou, 2012). The upper bound is infinite if unbounded."""
    top, bottom = numerator.compute_interval(), denominator.compute_interval()
    correlation = _compute_correlation(numerator, denominator)

    def solve_bound(top_bound: np.ndarray, bottom_bound: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        product = top.value * bottom.value - correlation * abs((top.value - top_bound) * (bottom_bound - bottom.value))
        top_term, bottom_term = (
            top_bound * (2 * top.value - top_bound),
            bottom_bound * (2 * bottom.value - bottom_bound),
        )
        return product + np.sqrt(np.maximum(product**2 - top_term * bottom_term, 0)), top_term, bottom_term

    root, top_term, _ = solve_bound(top.lower, bottom.upper)
    lower = np.where(top.lower == 0, 0, top_term / root)
    root, _, bottom_term = solve_bound(top.upper, bottom.lower)
    upper = np.where(bottom.lower == 0, np.inf, root / bottom_term)
    value = np.where(bottom.value > 0, top.value / bottom.value, np.nan)
    has_interval = ~np.isnan(top.upper + bottom.upper) & (top.value + bottom.value > 0)
    return Estimate(value, np.where(has_interval, lower, np.nan), np.where(has_interval, upper, np.nan))


def _compute_correlation(first: RateEstimate, second: RateEstimate) -> np.ndarray | float:
    """Two groups are correlated through the clusters that they share, such as the outlets of two months."""
    if first.deviations is None or second.deviations is None:
        return 0.0
    _, first_indices, second_indices = np.intersect1d(
        np.asarray(first.cluster_ids), np.asarray(second.cluster_ids), return_indices=True
    )
    covariance = (first.deviations[first_indices] * second.deviations[second_indices]).sum(0)
    # Each rate's Poisson noise is independent, which bounds the correlation however few the clusters are.
    shared_variances = [np.maximum(rate.variance - rate.increment * rate.value, 0) for rate in (first, second)]
    covariance = np.minimum(covariance, np.sqrt(shared_variances[0] * shared_variances[1]))
    return np.nan_to_num(covariance / np.sqrt(first.variance * second.variance))
