"""Rates corrected for the model's errors, by prediction-powered inference with power tuning.

A group's corrected rate is the labels' rate in its validation articles, plus lambda times the difference between the
model's rate in the whole group and in those articles (Angelopoulos et al., 2023, for a ratio of totals).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .intervals import WORDS_PER_RATE, RateEstimate, compute_jackknife_deviations, sum_by_code

#: With fewer validation articles, a group gets no corrected rate.
MIN_VALIDATION_COUNT = 5
# Above 1, so that a model with a strict threshold, which undercounts, is still used fully.
_MAX_LAMBDA = 2
# In squared findings. It shrinks lambda toward 0 for a technique that the model seldom predicts.
_LAMBDA_RIDGE = 1
# A small sample can miss the few articles that use a rare technique several times, so an upper bound allows for one.
_MIN_BURST_SIZE = 2


@dataclass(frozen=True)
class ValidationSample:
    """The fully labelled articles. Arrays have a row for each, and a column for each technique."""

    #: NaN where the article was not labelled for the technique.
    label_counts: np.ndarray
    #: Of the text that was labelled, which excludes the title.
    labelled_word_counts: np.ndarray
    model_counts: np.ndarray
    model_word_counts: np.ndarray
    #: Inversely proportional to each article's probability of being sampled.
    weights: np.ndarray

    @cached_property
    def lambdas(self) -> tuple[np.ndarray, np.ndarray]:
        """Each technique's variance-minimizing lambda, and its value without each article. All groups share it."""
        is_known = ~np.isnan(self.label_counts)

        def compute_residuals(counts: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
            counts, known_word_counts = np.where(is_known, counts, 0), is_known * word_counts[:, None]
            return counts - known_word_counts * counts.sum(0) / np.maximum(known_word_counts.sum(0), 1)

        model_residuals = compute_residuals(self.model_counts, self.model_word_counts)
        products = model_residuals * compute_residuals(self.label_counts, self.labelled_word_counts)
        squares = model_residuals**2
        product_sum, square_sum = products.sum(0), squares.sum(0) + _LAMBDA_RIDGE
        return (
            np.clip(product_sum / square_sum, 0, _MAX_LAMBDA),
            np.clip((product_sum - products) / (square_sum - squares), 0, _MAX_LAMBDA),
        )

    def correct_rate(
        self, model_rate: RateEstimate, rows: np.ndarray, clusters: np.ndarray | None = None
    ) -> RateEstimate:
        """Correct the `model_rate` of a group, whose validation articles are `rows` and lie in `clusters`."""
        results = np.full((4, len(model_rate.value)), np.nan)
        is_known = ~np.isnan(self.label_counts[rows])
        # Techniques that are labelled in the same articles are estimated together.
        patterns: dict[bytes, list[int]] = {}
        for column, pattern in enumerate(is_known.T):
            patterns.setdefault(pattern.tobytes(), []).append(column)
        for columns in patterns.values():
            if (mask := is_known[:, columns[0]]).sum() >= MIN_VALIDATION_COUNT:
                cluster_codes = np.unique((rows if clusters is None else clusters)[mask], return_inverse=True)[1]
                results[:, columns] = self._correct_columns(model_rate, rows[mask], columns, cluster_codes)
        value, variance, degrees_of_freedom, increment = results
        return RateEstimate(value, variance, degrees_of_freedom, increment)

    def _correct_columns(
        self, model_rate: RateEstimate, rows: np.ndarray, columns: list[int], cluster_codes: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Return the value, variance, degrees of freedom and increment of the techniques in `columns`."""
        cells = np.ix_(rows, columns)
        weights, cluster_count = self.weights[rows] / self.weights[rows].mean(), cluster_codes.max() + 1
        lambdas, held_out_lambdas = self.lambdas[0][columns], self.lambdas[1][cells]

        def estimate_sample_rate(
            counts: np.ndarray, word_counts: np.ndarray, factors: np.ndarray | float = 1
        ) -> tuple[np.ndarray, np.ndarray]:
            counts, word_counts = weights[:, None] * counts[cells], weights * word_counts[rows]
            rate = counts.sum(0) / word_counts.sum()
            residuals = sum_by_code(factors * (counts - np.outer(word_counts, rate)), cluster_codes, cluster_count)
            cluster_word_counts = sum_by_code(word_counts, cluster_codes, cluster_count)
            return WORDS_PER_RATE * rate, compute_jackknife_deviations(residuals, cluster_word_counts)

        label_rate, label_deviations = estimate_sample_rate(self.label_counts, self.labelled_word_counts)
        # Each article's residual uses the lambda that was fitted without it, so tuning cannot understate the variance.
        sample_rate, model_deviations = estimate_sample_rate(
            self.model_counts, self.model_word_counts, held_out_lambdas
        )
        value = np.maximum(label_rate + lambdas * (model_rate.value[columns] - sample_rate), 0)

        increment = WORDS_PER_RATE / (weights @ self.labelled_word_counts[rows])
        # The validation articles are part of the group. If they are all of it, this is the variance of the labels.
        sampled_fraction = model_rate.increment * self.model_word_counts[rows].sum() / WORDS_PER_RATE
        deviations = label_deviations - model_deviations
        residual_variance = (deviations**2).sum(0) + increment**2
        label_variance = np.maximum((label_deviations**2).sum(0), increment * value)
        unsampled_variance = lambdas**2 * model_rate.variance[columns] - sampled_fraction * (model_deviations**2).sum(0)
        variance = sampled_fraction * label_variance + (1 - sampled_fraction) * residual_variance
        variance += np.maximum(unsampled_variance, 0)
        # The upper bound allows for one more article like the one that the model undercounted most.
        burst = np.maximum(_MIN_BURST_SIZE * increment, (1 - sampled_fraction) * deviations.max(0))
        return np.broadcast_arrays(value, variance, cluster_count - 1, burst)
