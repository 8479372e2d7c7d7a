"""Topics tied to tags: the model's definition, and its estimator."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .. import models
from ..corpus import Corpus
from ..errors import InputError, check_number
from ..features.relatives import blurred
from ..models.tokens import FREE, tie_topics
from ..readouts.tags import TopicTags
from .annotating import Annotates
from .averaging import average_one_chain
from .base import Estimator
from .collecting import Collects
from .definition import Arguments, Fitted, Priors, Topics, smoothed
from .factored import Factored
from .intervals import Question
from .searching import Searches
from .tagged import Correspondence
from .training import Job
from .transforming import Transforms
from .unseen import INFERENCE_SWEEPS, infer
from .withheld import withheld_topics

MOST_TIED = 400  # tags that get a topic, unless `n_topics` is given
OWN_SHARE = 0.15  # of a topic's tags go to its own tag; the rest are those of the images that it is in
TAG_PRIOR = 0.001


@dataclass(frozen=True, kw_only=True)
class Tied(Factored):
    """The `Definition` of `TiedLDA`. To the sampler it is LDA with a `prior` of images x topics."""

    tag_weight: float
    free_weight: float
    tag_of_topic: NDArray

    @property
    def function(self) -> Callable[..., object]:
        return models.tied_lda

    @property
    def arguments(self) -> Arguments:
        weights = {"tag_weight": self.tag_weight, "free_weight": self.free_weight, "beta": self.beta}
        data = models.word_arguments(self.corpus) | models.tag_arguments(self.corpus)
        return data | weights | {"n_topics": self.n_topics}


def _ownership(tag_of_topic: NDArray, n_tags: int) -> sparse.csr_array:
    """Tags x topics: a tag's topics share 1 equally."""
    topics = np.flatnonzero(tag_of_topic != FREE)
    tags = tag_of_topic[topics]
    return sparse.csr_array((1 / np.bincount(tags)[tags], (tags, topics)), (n_tags, len(tag_of_topic)))


def _tag_counts(given: sparse.csr_array, theta: NDArray, tag_of_topic: NDArray) -> NDArray:
    """Topics x tags. Each image's tags go to its topics by their shares, and then a tied topic's own tag is raised."""
    counts = (given.T @ theta).T
    tied = np.flatnonzero(tag_of_topic != FREE)
    own = OWN_SHARE * counts[tied].sum(1)
    counts[tied] *= 1 - OWN_SHARE
    counts[tied, tag_of_topic[tied]] += own
    return counts


@dataclass(eq=False)
class TiedLDA(Collects, Estimator, Transforms, Searches, Annotates):
    """Topics tied to tags, for finding where in a photo each tag is.

    Each tag has a topic of its own, which draws visual words only in the images that have the tag, and there about as
    many as each of their other tags. One more topic is free to draw words in any image. So a tag's topic is left with
    what the images' other tags do not explain: the cow, and not the grass that it stands on.

    An image's `theta_` or `transform` goes by its words alone, with every topic allowed, so `use_tags` has no effect.
    The default read-out of `annotate`, `refine` and `search` does as well without these topics, and leaves them out.

    Args:
        n_topics: by default one for each tag, up to the 400 commonest, and the free one. With fewer, only the commonest
            tags get one; with more, tags get several.
        tag_weight: the Dirichlet prior on each of an image's tags' shares. A higher one makes the shares more equal.
        free_weight: the same for the free topic's share.
        beta: the symmetric prior on a topic's visual words.
        alpha: the symmetric prior on the topics of an image whose tags are not known.
        blur: the share of the training photos' visual words that are first swapped for words that look like them.
            This keeps a topic from learning its photos by heart. Bare counts have no looks, and are left as they are.
        n_sweeps, n_warmup, learn_priors, driver, n_jobs, random_state: see `Estimator`. By default the last quarter
            of the sweeps are exact, and are averaged. `learn_priors` learns `beta` alone.

    Attributes:
        components_: topics x words: each topic's distribution.
        tag_of_topic_: each topic's tag, as a column of `tags_`; -1 for the free topic.
        topic_tags_: topics x `tags_`: first the topic's own tag, and then those that come with it.
        theta_: training images x topics, each as if the image were new: by topics that it had no part in.
        log_joint_, log_likelihood_, sweeps_: the chain's trace; see `Transforms`.

    >>> corpus = Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, tags=[["sea"], ["grass"]] * 5)
    >>> model = TiedLDA().fit(corpus)
    >>> model.tags_, model.tag_of_topic_.tolist(), model.annotate([[5, 5, 0, 0]], top=1).tag.tolist()
    (['grass', 'sea'], [0, 1, -1], ['sea'])
    """

    n_topics: int | None = None  # type: ignore[assignment]
    tag_weight: float = 300.0
    free_weight: float = 30.0
    beta: float = 0.1
    alpha: float = 0.2
    blur: float = 0.6
    n_sweeps: int = field(default=40, kw_only=True)

    name = "tied"
    prior_names = "tag_weight", "free_weight", "beta", "alpha"

    def check_settings(self) -> None:
        """Raise now the `InputError` that `fit` would raise for a bad setting.

        >>> TiedLDA(blur=0).check_settings()
        """
        Estimator.check_settings(replace(self, n_topics=1) if self.n_topics is None else self)
        check_number("blur", self.blur, 0, 1)

    def _n_topics(self, corpus: Corpus) -> int:
        n_used = len(np.unique(corpus.tag_counts().indices))
        return min(n_used, MOST_TIED) + 1 if self.n_topics is None else self.n_topics

    def _define(self, corpus: Corpus) -> Tied:
        given, n_topics = corpus.tag_counts().sign(), self._n_topics(corpus)
        tag_of_topic = tie_topics(given.sum(0), n_topics)
        of_tags = (given @ _ownership(tag_of_topic, given.shape[1])).toarray()
        prior = self.tag_weight * of_tags + self.free_weight * (tag_of_topic == FREE)
        if corpus.codebook and self.blur:
            corpus = corpus.replace(counts=blurred(corpus.counts, corpus.codebook, self.blur))
        return Tied(
            corpus,
            n_topics,
            prior,
            self.beta,
            factors=(),
            tag_weight=self.tag_weight,
            free_weight=self.free_weight,
            tag_of_topic=tag_of_topic,
        )

    def _define_unseen(self, corpus: Corpus, use_tags: bool) -> Correspondence:
        return Correspondence(corpus, len(self.components_), self.priors_)

    def _learn(self, corpus: Corpus, job: Job) -> Fitted:
        self.priors_: Priors
        self.tag_of_topic_: NDArray
        self.tag_totals_: NDArray
        given = corpus.tag_counts().sign()
        if not given.nnz:
            raise InputError("No image has tags, so there is nothing to tie topics to. Use CTMB or LDA.")
        definition = self._define(corpus)
        fitted = average_one_chain(definition, job)
        priors = fitted["priors_"] | {"alpha": self.alpha}
        tag_counts = _tag_counts(given, fitted["theta_"], definition.tag_of_topic)

        # The chain's theta tells an image's own tags, so read-outs that learned from it would be fooled.
        theta = np.empty_like(fitted["theta_"])
        for images, counts in withheld_topics(corpus, definition.corpus.counts, fitted, job.engine.rng(7)):
            topics = Topics(smoothed(counts, priors["beta_visual"]), None, priors, {})
            as_new = Correspondence(corpus[images], definition.n_topics, priors)
            theta[images] = infer(as_new, topics, job.engine, INFERENCE_SWEEPS).theta

        return fitted | {
            "theta_": theta,
            "priors_": priors,
            "tags_": list(corpus.tag_vocabulary),
            "tag_of_topic_": definition.tag_of_topic,
            "topic_tags_": smoothed(tag_counts, TAG_PRIOR),
            "tag_totals_": tag_counts.sum(1),
            "n_trained_": len(corpus),
        }

    def _replace_fit(self, corpus: Corpus, fitted: Fitted) -> None:
        super()._replace_fit(corpus, fitted)
        self.settings_["n_topics"] = len(self.components_)

    def _topics(self) -> Topics:
        return Topics(self.components_, None, self.priors_, {})

    def _topic_tags(self) -> TopicTags:
        return TopicTags(self.tags_, self.topic_tags_, self.tag_totals_, TAG_PRIOR, topics_help=False)

    def _tag_topics(self) -> NDArray:
        """A tag that has topics is drawn by those alone."""
        own = _ownership(self.tag_of_topic_, len(self.tags_)).toarray()
        return np.where(own.any(1, keepdims=True), own, super()._tag_topics())

    def _question(self, training: Corpus, new: Corpus | None) -> Question:
        raise InputError("TiedLDA takes tags as given, so it has no posterior over them. Use CTMB or CorrLDA.")
