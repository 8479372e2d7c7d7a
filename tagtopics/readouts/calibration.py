"""From what is known of an image and a tag to a probability that means what it says.

An image is given a tag because it fits, or by mistake:

    p(given) = fits + (1 - fits) * mistake,    fits = sigmoid(weights . features),    mistake = rates . exposure

A mistake takes no notice of the image. So its rate shows as a floor under the share of images that are given a tag,
however little it fits them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The scale of each weight's Normal prior, about a start that takes the first feature as the log odds. It is less for a
# large feature, or in a small collection that weight alone would explain a mistake away.
PRIOR_SCALE, PRIOR_EFFECT = 1.5, 1.0
LEAST_RATES = 0.02, 0.005  # people always make some mistakes, even where the collection shows none
MOST_RATES = np.array([0.47, 0.455])
EVEN_FLOOR = 0.8  # a floor of this many times the explained tags is taken to be half mistakes
HEDGE = 0.6  # chosen with false tags planted on Corel5k's training photos
PRIOR_MISTAKES, PRIOR_IMAGES = 4.0, 10.0  # the rate's Gamma prior, as if these had been seen beside the collection


def sigmoid(margins: NDArray) -> NDArray:
    return np.exp(-np.logaddexp(0, -margins))


class Pairs(NamedTuple):
    """Each array has a row for each pair of an image and a tag."""

    features: NDArray  # the first is a rough log odds
    exposure: NDArray  # the chance that a mistake is this tag, if mistakes follow the tags' use; and if they do not


class Calibration(NamedTuple):
    """The formula's parameters."""

    weights: NDArray
    rates: NDArray  # mistakes an image, of each of the two kinds

    def _fits_and_mistake(self, pairs: Pairs) -> tuple[NDArray, NDArray]:
        return sigmoid(pairs.features @ self.weights), pairs.exposure @ self.rates

    def given(self, pairs: Pairs) -> NDArray:
        """The probability that each image is given its pair's tag."""
        fits, mistake = self._fits_and_mistake(pairs)
        return fits + (1 - fits) * mistake

    def wrong(self, pairs: Pairs) -> NDArray:
        """The probability that a tag which was given is a mistake.

        Some right tags cannot be told from a photo at all, and they look just like mistakes. So the formula is too
        sure of its highest doubts, and odds above even are shrunk.
        """
        fits, mistake = self._fits_and_mistake(pairs)
        log_odds = np.log(((1 - fits) * mistake).clip(1e-300)) - np.log(fits.clip(1e-300))
        return sigmoid(np.minimum(log_odds, HEDGE * log_odds)) * (mistake > 0)

    @classmethod
    def fit(cls, pairs: Pairs, given: NDArray, counts: NDArray) -> "Calibration":
        """The most probable parameters, for pairs whose features owe nothing to `given`.

        Where few tags can be told from the photos, as on Flickr, most of the floor is right tags. So it counts as
        mistakes only as far as it is small beside what the features do explain.

        Args:
            pairs: a sample of all pairs.
            given: whether each pair's image has its tag.
            counts: how many pairs each stands for.
        """
        free = cls._most_probable(pairs, given, counts, MOST_RATES)
        fits, mistake = free._fits_and_mistake(pairs)
        floor, explained = counts @ ((1 - fits) * mistake), counts @ (given * fits)
        credence = 1 / (1 + (floor / max(EVEN_FLOOR * explained, 1e-9)) ** 4)
        return free if credence > 0.9 else cls._most_probable(pairs, given, counts, credence * free.rates)

    @classmethod
    def _most_probable(cls, pairs: Pairs, given: NDArray, counts: NDArray, most_rates: NDArray) -> "Calibration":
        from scipy.optimize import minimize

        features, start = pairs.features.astype(float), np.eye(pairs.features.shape[1])[0]
        sizes = np.sqrt((features**2).sum(0) / max(len(features), 1))
        scales = np.minimum(PRIOR_SCALE, PRIOR_EFFECT / sizes.clip(1e-9))
        # The search runs in units in which the loss is about equally steep in every direction.
        rough = sigmoid(features[:, 0])
        curvature = (features.T * (counts * rough * (1 - rough))) @ features + np.diag(scales**-2.0)
        to_weights, rate_unit = np.linalg.cholesky(np.linalg.inv(curvature)), 1 / np.sqrt(given.sum() + 1)

        def at(point: NDArray) -> "Calibration":
            return cls(start + to_weights @ point[2:], LEAST_RATES + rate_unit * point[:2])

        def loss(point: NDArray) -> tuple[float, NDArray]:
            own = at(point)
            fits, mistake = own._fits_and_mistake(Pairs(features, pairs.exposure))
            observed = np.where(given, fits + (1 - fits) * mistake, (1 - fits) * (1 - mistake)).clip(1e-12)
            slope = counts * np.where(given, -1, 1) * (1 - fits) / observed
            departure, rate = (own.weights - start) / scales, own.rates.sum()
            by_weight = (slope * fits * (1 - mistake)) @ features + departure / scales
            by_rate = slope @ pairs.exposure + PRIOR_IMAGES - PRIOR_MISTAKES / rate
            value = -counts @ np.log(observed) + departure @ departure / 2
            value += PRIOR_IMAGES * rate - PRIOR_MISTAKES * np.log(rate)
            return value, np.concatenate([by_rate * rate_unit, by_weight @ to_weights])

        bounds = [(0, room / rate_unit) for room in (most_rates - LEAST_RATES).clip(0)] + [(None, None)] * len(start)
        first = np.concatenate([np.full(2, 0.1 / rate_unit), np.zeros(len(start))])
        options = {"maxiter": 200, "ftol": 1e-8}
        return at(minimize(loss, first, jac=True, bounds=bounds, options=options).x)
