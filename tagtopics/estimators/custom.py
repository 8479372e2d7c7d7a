"""A user's own model: LDA, with a prior that may vary by image and topic, times factors written in NumPyro."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..corpus import Corpus
from ..errors import InputError, check_number
from ..factors import Factor
from .averaging import average_one_chain
from .base import PRIOR_RANGE, Estimator
from .definition import Draw, Fitted, Settings, Topics
from .factored import PARAMETER, Factored
from .summary import Columns, word_table
from .training import Job
from .transforming import Transforms

if TYPE_CHECKING:
    pass


def _alpha_table(given: ArrayLike, corpus: Corpus, n_topics: int) -> NDArray:
    from scipy import sparse

    wanted = f"alpha must give {len(corpus):,} images x {n_topics} topics, or one row for all images"
    try:
        values = np.asarray(given.toarray() if sparse.issparse(given) else given, float)  # type: ignore[union-attr]
        table = np.broadcast_to(values, (len(corpus), n_topics))
    except (TypeError, ValueError) as error:
        raise InputError(f"{wanted}, as numbers: {error}") from error
    low, high = PRIOR_RANGE
    for image, topic in np.argwhere(~((table == 0) | ((table >= low) & (table <= high))))[:1]:
        raise InputError(
            f"alpha is {table[image, topic]:g} for image {image} and topic {topic}. "
            f"It must be 0, or from {low:g} to {high:g}."
        )
    for image in np.flatnonzero(~table.any(1) & (corpus.lengths > 0))[:1]:
        raise InputError(f"alpha forbids every topic for image {image}, so its words can have none. Allow it one.")
    return table


@dataclass(eq=False)
class TopicModel(Estimator, Transforms):
    """A topic model of your own: LDA, changed by a few lines of NumPyro.

    You write the change once. It becomes both the whole NumPyro specification (see `define`) and a fast exact sampler,
    and `validation.validate(model)` holds the two against each other.

    Args:
        n_topics: how many topics to find.
        alpha: the prior on an image's topics: a number; a row with one for each topic; or a function that is given a
            corpus and returns images x topics. A 0 forbids that topic.
        beta: the symmetric prior on a topic's words.
        factors: each an `ImageFactor` or a `PairFactor`. For new images, a site is left out if they lack the covariate
            that it observes. A model with pair factors runs each chain on one thread.
        n_sweeps, n_warmup, learn_priors, driver, n_jobs, random_state: see `Estimator`. By default the last quarter
            of the sweeps are exact, and are averaged. `learn_priors` leaves an alpha that is not one number alone.

    Attributes:
        components_: topics x words: each topic's distribution.
        theta_: training images x topics.
        parameters_: the posterior mean of each site of the factors' priors, by name.
        log_joint_, log_likelihood_, sweeps_: the chain's trace; see `Transforms`.

    A saved model holds no code, so `tagtopics.load(path, factors=...)` is given it again.

    >>> import numpyro, numpyro.distributions as dist
    >>> def rated(n, rating):  # the rating is about the share of the words in topic 0
    ...     numpyro.sample("rating", dist.Normal(n[0] / n.sum(), 0.1), obs=rating)
    >>> corpus = Corpus([[9, 8, 0, 0], [0, 0, 7, 9]], covariates={"rating": [1.0, 0.0]})
    >>> model = TopicModel(2, factors=[tt.ImageFactor(rated)]).fit(corpus)
    >>> model.transform([[5, 5, 0, 0]]).round(1)
    array([[1., 0.]])
    """

    n_topics: int = 20
    alpha: float | ArrayLike | Callable[[Corpus], ArrayLike] = 0.2
    beta: float = 0.01
    factors: Sequence[Factor] = field(default=())

    name = "custom"
    prior_names = ("beta",)

    def _check_own_settings(self) -> None:
        if not callable(self.alpha) and np.ndim(self.alpha) == 0:
            check_number("alpha", self.alpha, *PRIOR_RANGE)
        elif not callable(self.alpha) and np.ndim(self.alpha) != 1:
            raise InputError(
                "An alpha that varies by image must be a function of the corpus, so that new images get one."
            )
        if not isinstance(self.factors, Sequence) or not all(isinstance(factor, Factor) for factor in self.factors):
            raise InputError("factors must be a list, such as [ImageFactor(function), PairFactor(another)].")

    def _define(self, corpus: Corpus) -> Factored:
        given = self.alpha(corpus) if callable(self.alpha) else self.alpha
        is_number = not callable(self.alpha) and np.ndim(given) == 0
        alpha = float(given) if is_number else _alpha_table(given, corpus, self.n_topics)  # type: ignore[arg-type]
        return Factored(corpus, self.n_topics, alpha, self.beta, tuple(self.factors))

    def _learn(self, corpus: Corpus, job: Job) -> Fitted:
        self.parameters_: Draw
        if corpus.links is None and any(factor.n_images == 2 for factor in self.factors):
            raise InputError("A PairFactor acts on the corpus's links, and it has none. Give it links=.")
        fitted = average_one_chain(self._define(corpus), job)
        marked = [name for name in fitted if name.startswith(PARAMETER)]
        parameters = {name.removeprefix(PARAMETER): np.asarray(fitted.pop(name)) for name in marked}
        return fitted | {"parameters_": parameters}

    def _topics(self) -> Topics:
        return Topics(self.components_, None, self.priors_, self.parameters_)

    def _define_unseen(self, corpus: Corpus, use_tags: bool) -> Factored:
        from ..samplers.factors import program

        training = self.corpus
        if set(corpus.tag_vocabulary) <= set(training.tag_vocabulary):  # so that alpha finds a tag in the same column
            corpus = corpus.replace(tag_vocabulary=training.tag_vocabulary)
        else:
            known = corpus.tag_counts(training.tag_vocabulary)
            tags = [[training.tag_vocabulary[t] for t in row.indices.repeat(row.data)] for row in known]
            corpus = corpus.replace(tags=tags, tag_vocabulary=training.tag_vocabulary)
        if not use_tags:
            corpus = corpus.replace(tags=None, tag_vocabulary=training.tag_vocabulary)
        lacking = {name: rows for name, rows in training.covariates.items() if name not in corpus.covariates}
        hidden = program.sites_observing(self.factors, self.n_topics, training.covariates, set(lacking))
        definition = self._define(corpus)
        stand_ins = {name: rows[:1].repeat(len(corpus), 0) for name, rows in lacking.items()}
        corpus = corpus.replace(covariates=corpus.covariates | stand_ins)
        return replace(definition, corpus=corpus, prior=definition.alpha(self.priors_), hidden=hidden)

    def _table(self, top: int) -> Columns:
        return word_table(self.corpus, self.theta_, self.components_, top)

    def _saved_settings(self) -> Settings:
        """Code is stood in for by its name."""
        alpha = "a function" if callable(self.alpha) else np.asarray(self.alpha).tolist()
        factors = [f"{type(factor).__name__}({factor.name})" for factor in self.factors]
        return super()._saved_settings() | {"alpha": alpha, "factors": factors}

    def _identity(self, corpus: Corpus) -> object:
        definition = self._define(corpus)
        return definition.prior, definition.program.fingerprint

    @classmethod
    def _loaded_settings(cls, saved: Settings, code: Settings) -> Settings:
        needed = {"factors": f"[{', '.join(saved['factors'])}]"} if saved["factors"] else {}
        needed |= {"alpha": "the function"} if saved["alpha"] == "a function" else {}
        call = "load(path" + "".join(f", {name}={what}" for name, what in needed.items()) + ")"
        code = {name: value for name, value in code.items() if name in needed or callable(value) or np.size(value)}
        if set(code) != set(needed):
            raise InputError(f"a saved TopicModel holds no code, so it must be given its own again: {call}.")
        model = cls(**saved | code)
        model._check_own_settings()
        kinds = [[name.partition("(")[0] for name in s["factors"]] for s in (saved, model._saved_settings())]
        if sorted(kinds[0]) != sorted(kinds[1]):
            raise InputError(f"this TopicModel was fitted with other factors: {call}.")
        return saved | code
