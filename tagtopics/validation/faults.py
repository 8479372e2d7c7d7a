"""Planted faults, each one small change to our own sampler, to show that the checks can fail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..corpus import Corpus
from ..estimators.correspondence import LDA
from ..estimators.definition import Fitted
from ..estimators.training import Job
from ..samplers.engine import batched, plain
from ..samplers.engine.chain import GENERATOR
from ..samplers.engine.compiler import cells
from ..samplers.engine.conditional import Block, Counts, Terms, Tokens
from ..samplers.engine.plan import Plan
from .subjects import Builtin


class Fault(NamedTuple):
    model: str
    sampler: Builtin


@dataclass(frozen=True)
class _Driver:
    """The batched driver with another key, or another idea of what a batch's tokens did not see of each other."""

    rekey: Callable[[Array], Array] = lambda key: key
    unseen: Callable[..., list[Array]] = batched.unseen
    LANES: int = batched.LANES

    def sweep(self, block: Block, key: Array, tokens: Tokens, terms: Terms, exact: Array) -> Block:
        return batched.sweep(block, self.rekey(key), tokens, terms, exact, self.unseen)


def _seeing(n_lanes: int) -> _Driver:
    """Its batch test takes in only the first lanes."""

    def unseen(counts: Counts, terms: Terms, word: Array, topics: Sequence[Array]) -> list[Array]:
        return batched.unseen(counts, terms, word * (jnp.arange(len(word)) < n_lanes), topics)

    return _Driver(unseen=unseen)


_NO_BATCH_TEST = _seeing(0)


def _driver(driver: _Driver) -> Builtin:
    return Builtin(Builtin.plan._replace(driver=driver))


class _HastyLDA(LDA):
    """Its `fit` goes on with the warm-up's approximate sweeps to the end. Its `sample` is right."""

    def _learn(self, corpus: Corpus, job: Job) -> Fitted:
        return super()._learn(corpus, replace(job, plan=job.plan._replace(driver=_NO_BATCH_TEST)))


def _terms(change: Callable[[Terms], Terms], plan: Plan = Builtin.plan) -> Builtin:
    return Builtin(plan, alter_terms=change)


def _problem(name: str, change: Callable) -> Builtin:
    return Builtin(alter_problem=lambda problem: problem | ({name: change(problem[name])} if name in problem else {}))


class _StillCounted(NamedTuple):
    """The factor by which a token that is left in its image's counts favours its old topic."""

    alpha: Array

    def enter(self, image_counts: Array, group: Array, image: Array) -> None:
        return None

    def log_ratio(self, memo: None, image_counts: Array, image: Array, old: Array, new: Array) -> tuple[Array, None]:
        return -(new != old).astype(float) * jnp.log1p(1 / (cells(image_counts, image, old) + self.alpha)), None

    def leave(self, memo: None, moved: Array) -> None:
        return None


FAULTS = {
    "Eq. 2 without the tag factor": Fault("ctmb", Builtin(conditional="paper")),
    "K beta for V beta": Fault(
        "rtm", _terms(lambda terms: terms._replace(mass=terms.mass / terms.n_words * jnp.count_nonzero(terms.alpha)))
    ),
    "token not removed before its draw": Fault(
        "lda", _terms(lambda terms: terms._replace(factor=_StillCounted(terms.alpha[0])), plan=Plan(plain))
    ),
    "batch correction dropped": Fault("lda", _driver(_NO_BATCH_TEST)),
    "batch test limited to three lanes": Fault("lda", _driver(_seeing(3))),
    "fit's kept sweeps inexact": Fault("lda", Builtin(estimator=_HastyLDA())),
    "threads' shares not drawn": Fault("lda", _terms(lambda terms: terms._replace(share=terms.share**0))),
    "key reused": Fault("lda", _driver(_Driver(rekey=lambda key: jax.random.key(0, impl=GENERATOR)))),
    "padded topic drawn": Fault("lda", _terms(lambda terms: terms._replace(alpha=terms.alpha.at[-1].set(0.05)))),
    "background given the topics' beta": Fault("ctmb", _problem("beta_background", lambda _: 0.5)),
    "tags given the words' beta": Fault("corrlda", _problem("beta_tag", lambda _: 0.5)),
    "omega ignored": Fault("rtm", _problem("omega", lambda _: 1.0)),
    "one link's sign flipped": Fault("ssrtm", _problem("links", lambda links: links ^ (np.arange(len(links)) == 1))),
    "labels' signs flipped": Fault("slda", _problem("labels", lambda labels: 1 - labels)),
    "eta's scale read as a variance": Fault("slda", _problem("eta_scale", np.sqrt)),
}
