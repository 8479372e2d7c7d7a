"""ss-RTM and s-RTM; sLDA, which leaves out their links; and RTM, which leaves out their labels."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..corpus import Corpus
from ..errors import InputError, check_number
from ..fields import Table
from ..progress import counter
from ..readouts.labels import OMEGAS
from .base import Estimator
from .definition import Fitted
from .frames import NamesColumns
from .linked import INFERENCE_SWEEPS, Relational, TopicSet, infer_zbar, lda_start, run_sweeps
from .network import Linker
from .recognising import Recognises
from .summary import Columns, link_facts, word_table
from .training import Job, Stage

MAX_OMEGA = 1e4


def _omegas(omega: float | str) -> tuple[float, ...]:
    if isinstance(omega, str) and omega == "cv":
        return OMEGAS
    check_number("omega", omega, 0, MAX_OMEGA)
    return (float(omega),)


@dataclass(eq=False)
class SSRTM(Recognises, Estimator):
    """The semi-supervised relational topic model (Niu, Hua, Gao and Tian).

    Images that share tags are linked, and linked images are drawn to the same topics. A label depends on its image's
    topics. So a few labels reach the unlabelled images through the links. New images link to the training images too.

    Args:
        n_topics: how many topics to find.
        alpha, beta: the symmetric priors on an image's topics and on a topic's words.
        eta: the label's weight on each topic, to hold it fixed; or a row for each category. None learns it.
        eta_scale: the prior on eta: an intercept that all topics share, plus a weight for each, all Normal(0, this).
        omega: the weight of the links. With "cv", 5-fold cross-validation chooses it for the paper's read-out. The
            default read-out then has about an image's number of words, or 1 if the corpus has links of its own.
        n_links, n_tags: if the corpus has no links, each image picks this many, from this many of the commonest tags.
        n_sweeps, n_warmup, learn_priors, driver, n_jobs, random_state: see `Estimator`. By default 60% of the sweeps
            are LDA's, which learn any priors; 30% add the links; and 10% add the labels.

    Attributes:
        categories_, omega_, eta_, components_, links_, transduction_, log_joint_: see `Recognises`.

    >>> labels = [["sea"], ["land"], None, None] * 5
    >>> corpus = Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 10, tags=[["blue"], ["green"]] * 10, labels=labels)
    >>> SSRTM(n_topics=2, omega=1).fit(corpus).recognize().category[:4].tolist()
    ['sea', 'land', 'land', 'sea']
    """

    n_topics: int = 100
    alpha: float = 0.2
    beta: float = 0.01
    eta: ArrayLike | None = None
    eta_scale: float = 3.0
    omega: float | str = "cv"
    n_links: int = 30
    n_tags: int = 457
    n_sweeps: int = field(default=100, kw_only=True)

    name = "ssrtm"

    @property
    def linker(self) -> Linker:
        """What links the images."""
        return Linker(self.n_links, self.n_tags, self.engine)

    def _omegas(self) -> tuple[float, ...]:
        return _omegas(self.omega)

    def _check_own_settings(self) -> None:
        self.linker.check()
        self._omegas()


@dataclass(eq=False)
class SRTM(SSRTM):
    """The supervised relational topic model: `SSRTM` trained on the labelled images alone.

    New images link only to each other.

    Args:
        n_topics, alpha, beta, eta, eta_scale, omega, n_links, n_tags: as for `SSRTM`.
        n_sweeps, n_warmup, learn_priors, driver, n_jobs, random_state: as for `SSRTM`.

    Attributes:
        categories_, omega_, eta_, components_, links_, log_joint_: see `Recognises`.

    >>> corpus = Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, [["blue"], ["green"]] * 5, [["sea"], ["land"]] * 5)
    >>> SRTM(n_topics=3, omega=1, n_sweeps=20).fit(corpus).predict([[5, 5, 0, 0]])
    [['sea']]
    """

    name = "srtm"
    transductive = False


@dataclass(eq=False)
class SLDA(Recognises, Estimator):
    """Supervised LDA with logistic labels: `SSRTM` without links, and so without tags.

    Args:
        n_topics: how many topics to find.
        alpha, beta: the symmetric priors on an image's topics and on a topic's words.
        eta: the label's weight on each topic, to hold it fixed; or a row for each category. None learns it.
        eta_scale: the prior on eta: an intercept that all topics share, plus a weight for each, all Normal(0, this).
        n_sweeps, n_warmup, learn_priors, driver, n_jobs, random_state: see `Estimator`. By default the last 10% of the
            sweeps have the labels.

    Attributes:
        categories_, eta_, components_, transduction_, log_joint_: see `Recognises`.

    >>> corpus = Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, labels=[["sea"], ["land"]] * 5)
    >>> SLDA(n_topics=2, n_sweeps=20).fit(corpus).predict([[0, 0, 5, 5]])
    [['land']]
    """

    n_topics: int = 100
    alpha: float = 0.2
    beta: float = 0.01
    eta: ArrayLike | None = None
    eta_scale: float = 3.0
    n_sweeps: int = field(default=100, kw_only=True)

    name = "slda"

    @property
    def linker(self) -> None:
        """sLDA links no images."""
        return None

    def _omegas(self) -> tuple[float, ...]:
        return (0.0,)


@dataclass(eq=False)
class RTM(Estimator, NamesColumns):
    """The relational topic model, with Niu et al.'s link function: topics that explain both words and links.

    Args:
        n_topics: how many topics to find.
        alpha, beta: the symmetric priors on an image's topics and on a topic's words.
        omega: the weight of the links.
        n_links, n_tags: if the corpus has no links, each image picks this many, from this many of the commonest tags.
        n_sweeps, n_warmup, learn_priors, driver, n_jobs, random_state: see `Estimator`. By default the first 60% of
            the sweeps are LDA's warm-up, and the rest have the links.

    Attributes:
        components_: topics x words: each topic's distribution.
        zbar_: training images x topics: the share of each image's words in each topic.
        links_: the training images' links, as rows of i, j and sign.

    >>> corpus = Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 2, links=[(0, 2), (1, 3)])
    >>> RTM(n_topics=2, n_sweeps=20).fit(corpus).link_probabilities([(0, 2), (0, 1)]).round().tolist()
    [1.0, 0.0]
    """

    n_topics: int = 100
    alpha: float = 0.2
    beta: float = 0.01
    omega: float = 1.0
    n_links: int = 30
    n_tags: int = 457
    n_sweeps: int = field(default=100, kw_only=True)

    name = "rtm"
    prior_names = "alpha", "beta"

    @property
    def linker(self) -> Linker:
        """What links the images."""
        return Linker(self.n_links, self.n_tags, self.engine)

    def _check_own_settings(self) -> None:
        self.linker.check()
        check_number("omega", self.omega, 0, MAX_OMEGA)

    def _define(self, corpus: Corpus) -> Relational:
        return Relational(corpus, self.n_topics, self.alpha, self.beta, self.linker.within(corpus), self.omega)

    def _learn(self, corpus: Corpus, job: Job) -> Fitted:
        self.zbar_: NDArray
        self.links_: NDArray
        self.link_tags_: list[str]
        n_warmup = job.n_sweeps * 3 // 5 if job.n_warmup is None else job.n_warmup
        definition, start = lda_start(self._define(corpus), job, n_warmup)
        sampler, rng, n_sweeps = definition.sampler(job.plan), job.engine.rng(13), job.n_sweeps - n_warmup
        with counter("Training with links", n_sweeps) as advance:
            stage = Stage(advance, job.checkpoint, "links")
            run = run_sweeps(sampler, lambda: sampler.init(rng, start), rng, n_sweeps, stage, callback=job.callback)
        return definition.estimates(run.mean, {}) | {
            "links_": sampler.links,
            "link_tags_": self.linker.vocabulary(corpus),
            "log_joint_": np.array([definition.log_joint_per_word(run.last)]),
            "late_rise_": definition.late_rise(run),
            "priors_": {"alpha": definition.alpha, "beta_visual": definition.beta},
        }

    def _facts(self) -> list[str]:
        return link_facts(self.links_)

    def _table(self, top: int) -> Columns:
        return word_table(self.corpus, self.zbar_, self.components_, top)

    def transform(self, X: Corpus | Table) -> NDArray:
        """The share of each new image's words in each topic, zbar.

        Args:
            X: a `Corpus`, or a table of counts. Its images are linked among themselves, by their links or tags.

        >>> RTM(n_topics=2, n_sweeps=20).fit([[9, 8, 0, 0], [0, 0, 7, 9]]).transform([[5, 5, 0, 0]]).shape
        (1, 2)
        """
        corpus = self._unseen(X)
        links = self.linker.within(corpus, self.link_tags_)
        new = Relational(corpus, len(self.components_), self.settings_["alpha"], 1, links)
        topics = TopicSet(self.components_, self.settings_["omega"])
        with counter("Inferring topics", INFERENCE_SWEEPS) as advance:
            zbar = infer_zbar(new, topics, self.engine, INFERENCE_SWEEPS, advance)
        return self._as_output(zbar, X)

    def link_probabilities(self, pairs: ArrayLike) -> NDArray:
        """The chance that a link between two training images is positive: the overlap of their topics (Eq. 2).

        Args:
            pairs: (i, j) pairs of the images' numbers.

        >>> RTM(n_topics=2, n_sweeps=20).fit([[9, 8, 0, 0], [0, 0, 7, 9]]).link_probabilities([(0, 0)]).round(6)
        array([1.])
        """
        ends, n_images = np.asarray(pairs), len(self.corpus)
        are_pairs = ends.ndim == 2 and ends.shape[1] == 2 and ends.dtype.kind in "iu"
        if not are_pairs or ((ends < 0) | (ends >= n_images)).any():
            raise InputError(f"pairs must be (i, j) pairs of whole numbers from 0 to {n_images - 1}.")
        first, second = ends.T
        return np.minimum(self.zbar_[first], self.zbar_[second]).sum(1)
