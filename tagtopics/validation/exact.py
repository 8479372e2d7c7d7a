"""Checks against exact answers on a tiny corpus: likelihoods, conditionals, and the posterior itself."""

from functools import cache, partial
from itertools import combinations

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, softmax

from ..estimators.reverse import pose
from ..models import likelihood
from .density import Enumeration, collapsed
from .results import Result, Study, from_scores, worst_of
from .specifications import SIZE, Latents, Problem, Specification, pick, simulated
from .statistics import BATCHES, batch_means, counts, standard_error, z_score
from .subjects import Schedule, Subject

DRAWS = {"sample": 20_000}  # under `lax.scan` draws are cheap enough to show a small error; other routes get 4,000
LIKELIHOOD_TOLERANCE = 1e-8  # float64
CONDITIONAL_TOLERANCE = 1e-4  # the samplers' float32


@cache
def enumerated(specification: Specification, mild: bool = False) -> tuple[Problem, Enumeration]:
    """The tiny problem, and its exact posterior."""
    problem = tiny = specification.tiny()
    if mild and (problem := specification.mild(tiny)) is tiny:
        return enumerated(specification)
    return problem, Enumeration(specification.function, problem)


def _visual_priors(problem: Problem) -> dict[str, float]:
    return {
        "beta_visual": problem.get("beta_visual") or problem["beta"],
        "beta_background": problem.get("beta_background"),
    }  # type: ignore[dict-item]


def closed_form(specification: Specification, problem: Problem, latents: Latents) -> NDArray:
    """The log joint that the estimator reports, in `log_joint_` and in `sample`."""
    model, corpus, _ = pose(specification.estimator, problem)
    definition, parameters = (
        model.define(corpus),
        {name: x.astype(float) for name, x in latents.items() if x.dtype.kind == "f"},
    )
    priors = definition.sampler(model.engine.plan()).priors
    with jax.enable_x64(True):
        return definition.summaries(counts(problem | latents) | parameters, priors)["log_joint"]


def printed_eq_11(problem: Problem, latents: Latents) -> NDArray:
    """With `n + beta` where Gamma(n + beta) belongs."""
    draw, priors = counts(problem | latents), _visual_priors(problem)
    total = likelihood.visual_log_likelihood(draw, **priors)
    for name, beta in zip(("topic_word_counts", "background_word_counts"), priors.values(), strict=True):
        if beta:
            total = total + (np.log(draw[name] + beta) - gammaln(draw[name] + beta)).reshape(len(total), -1).sum(1)
    return total


def _gap(first: NDArray, second: NDArray) -> float:
    return float(np.abs(np.subtract(first, second, where=first != second, out=np.zeros(len(first)))).max())


def likelihoods(specification: Specification, subject: Subject, study: Study) -> Result:
    """The closed forms against NumPyro: on all the tiny corpus's states, and at the papers' beta and omega 300."""
    tiny_problem, tiny = enumerated(specification)
    if specification.observed:
        shape, simulate = simulated(specification, *SIZE)
        sites = simulate(study.rng, 32)
        problem = specification.observing(shape, pick(sites, 0))
        latents = pick(sites, slice(None), specification.sites(problem).latent)
    else:
        problem = specification.filled(*SIZE, 0, hold_parameters=True)
        latents = {"word_topics": study.rng.integers(problem["n_topics"], size=(32, len(problem["words"])))}
    problem |= {name: 0.01 for name in ("beta", "beta_visual") if name in problem}
    problem |= {"omega": 300.0} if "omega" in problem else {}
    joint = collapsed(specification.function, problem, latents)
    visual = collapsed(specification.function, problem, latents, only=("phi_visual", "background", "words"))
    corrected = likelihood.visual_log_likelihood(counts(problem | latents), **_visual_priors(problem))
    printed = printed_eq_11(problem, latents)
    gap = max(
        _gap(tiny.log_joint, closed_form(specification, tiny_problem, tiny.latents)),
        _gap(joint, closed_form(specification, problem, latents)),
        _gap(visual, corrected),
    )
    found = {"Eq. 11, corrected": corrected, "Eq. 11, as printed": printed}
    picture = {"kind": "agreement", "exact": visual, "found": found, "labels": ("NumPyro", "closed form")}
    tolerance = CONDITIONAL_TOLERANCE if problem.get("factors") else LIKELIHOOD_TOLERANCE  # they may hold float32
    note = f"Eq. 11 as printed is off by up to {_gap(visual, printed):.0f}"
    return Result("likelihoods", "log error", gap, tolerance, note, picture=picture)


def conditionals(specification: Specification, subject: Subject, study: Study) -> Result | None:
    """Each token's conditional against ratios of the joint, in states drawn evenly from all the possible ones."""
    problem, tiny = enumerated(specification)
    states = study.rng.permutation(np.flatnonzero(np.isfinite(tiny.log_joint)))[: study.times(150)]
    claimed = subject.conditionals(specification, problem, [pick(tiny.latents, state) for state in states.tolist()])
    if claimed is None:
        return None
    exact, found = [], []
    tokens = [(site, token) for site, (size, _) in tiny.sites.items() for token in range(size)]
    for number, (site, token) in enumerate(tokens):
        exact.append(softmax(tiny.log_joint[tiny.alternatives(states, number)], axis=1).ravel())
        weights = softmax(np.array([state[site][token] for state in claimed], float), axis=1)
        found.append(weights[:, : tiny.radix[number]].ravel())
    x, y = np.concatenate(exact), np.concatenate(found)
    labels = "ratio of NumPyro's joint", "the sampler's conditional"
    picture = {"kind": "agreement", "exact": x, "found": {"one token, one topic": y}, "labels": labels}
    note = f"{len(states) * len(tokens):,} conditionals"
    return Result("conditionals", "error", float(np.abs(x - y).max()), CONDITIONAL_TOLERANCE, note, picture=picture)


def against_enumeration(
    tiny: Enumeration, summaries: Latents, draws: Latents, false_alarm: float, probability: NDArray | None = None
) -> Result:
    """A chain's means of the summaries, of each token's topic, and of each pair's agreement, against the exact ones.

    `summaries` are those of every state, and `probability` is theirs if it is not the whole posterior.
    """
    visited, features = tiny.index(draws), dict(summaries)
    probability = tiny.probability if probability is None else probability
    tokens = range(len(tiny.radix))
    features |= {f"token {i} in topic 0": tiny.flat[:, i] == 0 for i in tokens}
    features |= {f"tokens {i} and {j} agree": tiny.flat[:, i] == tiny.flat[:, j] for i, j in combinations(tokens, 2)}
    scores, exact, found = {}, [], []
    for name, values in features.items():
        mean = probability @ values
        independent = np.sqrt(probability @ (values - mean) ** 2 / len(visited))
        means = batch_means(values[visited].astype(float))
        # A rare event's batches can all be 0, so the error is never taken as less than that of independent draws.
        scores[name] = z_score(means.mean() - mean, max(standard_error(means), independent), BATCHES - 1)
        if values.dtype == bool:
            exact.append(mean)
            found.append(means.mean())
    if ((visited < 0) | np.isinf(tiny.log_joint[visited])).any():
        scores["an impossible state"] = np.inf
    picture = {"exact": exact, "found": {"one event": found}, "labels": ("exact probability", "share of the draws")}
    note = f"{len(visited):,} draws, {len(tiny.flat):,} states"
    return from_scores("enumeration", scores, false_alarm, note, kind="agreement", **picture)


def enumeration(specification: Specification, subject: Subject, study: Study) -> Result:
    """Long chains, from the sweeps that `fit` keeps and from `sample`, against the exact posterior."""
    problem, tiny = enumerated(specification, mild=True)
    summaries, components, routes = specification.summaries(problem, tiny.latents), tiny.components(), subject.routes()

    def judge(route: str, false_alarm: float) -> Result:
        draws = routes[route].run(specification, problem, study.rng, Schedule(100, study.times(DRAWS.get(route, 4000))))
        # A hard constraint may cut a tiny corpus's states into parts that no single move joins.
        reachable = tiny.probability * (components == components[tiny.index(draws)[0]])
        probability = reachable / reachable.sum() if reachable.any() else tiny.probability
        result = against_enumeration(tiny, summaries, draws, false_alarm, probability)
        result.note += f" by {route}" * bool(route) + ", of which it can reach a part" * (not tiny.connected())
        return result

    return worst_of([partial(judge, route) for route in routes], study.false_alarm)
