"""The warm-up's way out of local modes: merge two topics that are really one, and split one that is really two.

Redrawing one word at a time cannot do this, as every state on the way is worse. These moves are not exact, so they are
made only in the warm-up. They judge by the words alone, and treat a background as one more *source* beside the topics.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, gammaln

from ..models.tokens import flatten
from .definition import Priors

SAMPLE_TOKENS, SAMPLE_SHARE = 100_000, 0.04  # moves are chosen on the larger of these parts of a corpus
POWER_STEPS, REFINEMENTS = 12, 4
MARGIN = 15.0  # nats that a split must gain, beyond what its merge loses


class Tokens(NamedTuple):
    """Occurrences of words, each in a numbered group: a source, or a pair of sources."""

    image: NDArray
    word: NDArray
    group: NDArray

    def where(self, chosen: NDArray) -> "Tokens":
        return Tokens(*(field[chosen] for field in self))


def _numbered(keys: NDArray) -> tuple[NDArray, NDArray]:
    """`np.unique` with its inverse, by a table and not by sorting."""
    is_used = np.zeros(keys.max(initial=0) + 1, bool)
    is_used[keys] = True
    used, number = np.flatnonzero(is_used), np.empty(len(is_used), np.int32)
    number[used] = np.arange(len(used))
    return used, number[keys].astype(np.intp)


class Halves:
    """Each group of tokens as a small LDA of two topics. A token's `side` is its probability of being in the second."""

    def __init__(self, tokens: Tokens, n_groups: int, n_words: int, alpha: float, beta: float) -> None:
        self.group, self.n_groups = tokens.group.astype(np.intp), n_groups
        self.alpha, self.beta, self.mass = float(alpha), float(beta), float(n_words * beta)
        # Each group has its own copy of every image and word in it.
        images, self.image = _numbered(tokens.image * np.int64(n_groups) + tokens.group)
        words, self.word = _numbered(tokens.word * np.int64(n_groups) + tokens.group)
        self.group_of_image, self.group_of_word = images % n_groups, words % n_groups
        self.others = self._others(np.ones(len(self.group), np.float32))

    def _others(self, amounts: NDArray) -> list[NDArray]:
        """For each token, the sum over the other tokens of its image, of its word, and of its group."""
        sums = (np.bincount(key, amounts).astype(np.float32).take(key) for key in (self.image, self.word, self.group))
        return [np.maximum(total - amounts, 0) for total in sums]

    def _weights(self, side: NDArray) -> list[NDArray]:
        second = self._others(side.astype(np.float32))
        first = [np.maximum(whole - part, 0) for whole, part in zip(self.others, second, strict=True)]
        return [(n + self.alpha) * (n_v + self.beta) / (total + self.mass) for n, n_v, total in (first, second)]

    def gains(self, side: NDArray) -> NDArray:
        """By group: how much better two halves predict each word from all the others than one whole does, in nats."""
        n, n_v, total = self.others
        by_halves = sum(self._weights(side)) / (n + 2 * self.alpha)
        return np.bincount(self.group, np.log(by_halves * (total + self.mass) / (n_v + self.beta)), self.n_groups)

    def _standardised(self, values: NDArray, group: NDArray, weights: NDArray) -> NDArray:
        def mean(values: NDArray) -> NDArray:
            return (np.bincount(group, values * weights) / np.bincount(group, weights).clip(1))[group]

        centred = values - mean(values)
        return centred / np.sqrt(mean(centred**2) + 1e-12)

    def best_sides(self, rng: np.random.Generator) -> NDArray:
        """Cut each group along the main axis of its images x words table, and then refine the two halves."""
        table = sparse.csr_array((np.ones(len(self.group)), (self.image, self.word)))
        by_image, by_word = table.sum(1), table.sum(0)
        of_word = rng.standard_normal(len(by_word))
        for _ in range(POWER_STEPS):  # the added 2 keeps a few rare words from taking the axis
            of_image = self._standardised(table @ of_word / (by_image + 2), self.group_of_image, by_image)
            of_word = self._standardised(table.T @ of_image / (by_word + 2), self.group_of_word, by_word)
        side = expit(2 * (of_image[self.image] + of_word[self.word]))
        for _ in range(REFINEMENTS):
            first, second = self._weights(side)
            side = second / (first + second)
        return side


def _table(rows: NDArray, columns: NDArray, n_columns: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (rows.max() + 1, n_columns))


def _likely_merges(tokens: Tokens, n_sources: int) -> NDArray:
    """Each source with the one whose words are most like its own, and with the one whose images are."""
    pairs = []
    for rows in tokens.word, tokens.image:
        roots = _table(rows, tokens.group, n_sources).sqrt()
        overlap = (roots.T @ roots).toarray()
        likeness = overlap / np.sqrt(overlap.diagonal().clip(1))[None] - np.diag(np.full(n_sources, np.inf))
        pairs.append(np.column_stack([np.arange(n_sources), likeness.argmax(1)]))
    return np.unique(np.sort(np.vstack(pairs), 1), axis=0)


def _merge_losses(tokens: Tokens, pairs: NDArray, n_sources: int, shape: tuple[int, float, float]) -> NDArray:
    """What each pair of sources gains by being two."""
    by_source = np.split(
        np.argsort(tokens.group.astype(np.int16), kind="stable"),
        np.bincount(tokens.group, minlength=n_sources).cumsum(),
    )
    members = [by_source[source] for source in pairs.ravel()]
    pair, side = np.divmod(np.arange(pairs.size).repeat(list(map(len, members))), 2)
    together = tokens.where(np.concatenate(members))._replace(group=pair)
    return Halves(together, len(pairs), *shape).gains(side)


def _moves(gains: NDArray, pairs: NDArray, losses: NDArray) -> Iterator[tuple[int, int, int]]:
    """Match the best splits with the cheapest merges, each source at most once, while that is a gain."""
    used: set[int] = set()
    for split in np.argsort(-gains).tolist():
        free = (i for i in np.argsort(losses) if split not in pairs[i] and used.isdisjoint(pairs[i].tolist()))
        if split in used or (merge := next(free, None)) is None:
            continue
        if gains[split] < max(losses[merge], 0) + MARGIN:
            return
        freed, kept = pairs[merge].tolist()  # a background has the highest number, and so is kept
        used |= {split, freed, kept}
        yield split, freed, kept


def _best_background(tokens: Tokens, n_topics: int, n_words: int, priors: Priors) -> int:
    """The source that gives the highest collapsed log joint of the words if it is the background."""
    alpha, gamma = priors["alpha"], priors["gamma"]
    n = _table(tokens.image, tokens.group, n_topics + 1).toarray().astype(float)
    rest = n.sum(1, keepdims=True) - n
    score = (gammaln(n + gamma) + gammaln(rest + gamma) - gammaln(n + alpha) - gammaln(rest + n_topics * alpha)).sum(0)
    by_word = _table(tokens.word, tokens.group, n_topics + 1).tocoo()
    for beta, sign in (priors["beta_background"], 1), (priors["beta_visual"], -1):
        words = np.bincount(by_word.col, gammaln(by_word.data.astype(float) + beta) - gammaln(beta), n_topics + 1)
        score += sign * (words + gammaln(n_words * beta) - gammaln(n.sum(0) + n_words * beta))
    return int(score.argmax()) if score.max() > score[-1] + MARGIN else n_topics


def repaired(
    counts: sparse.csr_array, topics: NDArray, n_topics: int, priors: Priors, rng: np.random.Generator
) -> NDArray | None:
    """Each word's topic after all the moves that promise a gain; None if none does.

    Args:
        counts: images x words.
        topics: each word's topic, in corpus order. A background, if `priors` has `gamma`, is topic `n_topics`.
    """
    n_sources, shape = (
        n_topics + ("gamma" in priors),
        (counts.shape[1], priors.get("alpha", 0.5), priors["beta_visual"]),
    )
    lengths = counts.sum(1)
    share = max(SAMPLE_TOKENS / max(len(topics), 1), SAMPLE_SHARE)
    sampled = rng.random(len(lengths)) < share
    sample = Tokens(*flatten(counts[sampled]), topics[sampled.repeat(lengths)])
    if len(sample.group) < 2 * MARGIN:
        return None

    moves = []
    if n_sources > 2:
        halves, pairs = Halves(sample, n_sources, *shape), _likely_merges(sample, n_sources)
        gains = halves.gains(halves.best_sides(rng))
        moves = (
            list(_moves(gains, pairs, _merge_losses(sample, pairs, n_sources, shape))) if gains.max() > MARGIN else []
        )
    renamed, second_half = np.arange(n_sources), np.full(n_sources, -1)
    for split, freed, kept in moves:
        renamed[freed], second_half[split] = kept, freed
    new = topics
    if moves:
        splitting, new = np.flatnonzero(second_half[topics] >= 0), renamed[topics]
        image = lengths.cumsum().searchsorted(splitting, "right")
        tokens = Tokens(image, counts.indices.repeat(counts.data)[splitting], topics[splitting])
        leaving = rng.random(len(splitting)) < Halves(tokens, n_sources, *shape).best_sides(rng)
        new[splitting[leaving]] = second_half[tokens.group[leaving]]

    if "gamma" in priors:
        sample = sample._replace(group=new[sampled.repeat(lengths)])
        if (background := _best_background(sample, n_topics, counts.shape[1], priors)) != n_topics:
            swapped = np.arange(n_sources)
            swapped[[background, n_topics]] = n_topics, background
            new = swapped[new]
    return None if new is topics else new
