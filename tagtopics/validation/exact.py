"""Checks against exact answers on a tiny corpus: likelihoods, conditionals, and the posterior itself."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, softmax

from ..errors import InputError
from ..models import likelihood
from .density import Enumeration, collapsed
from .results import Result, Study, from_scores
from .specifications import LATENT, OBSERVED, SIZE, Latents, Problem, Specification, pick, simulated
from .statistics import BATCHES, batch_means, counts, standard_error, summaries, z_score
from .subjects import Subject, label_signs, link_triples

LIKELIHOOD_TOLERANCE = 1e-8  # float64
CONDITIONAL_TOLERANCE = 1e-4  # the samplers' float32


@cache
def enumerated(specification: Specification) -> Enumeration:
    return Enumeration(specification.function, specification.tiny())


def _visual_priors(problem: Problem) -> dict[str, float]:
    return {
        "beta_visual": problem.get("beta_visual") or problem["beta"],
        "beta_background": problem.get("beta_background"),
    }  # type: ignore[dict-item]


def closed_form(problem: Problem, latents: Latents) -> NDArray:
    draw = counts(problem | latents)
    if "labelled" in problem or "pairs" in problem:
        return likelihood.rtm_log_joint(
            draw,
            alpha=problem["alpha"],
            beta=problem["beta"],
            labels=label_signs(problem),
            links=link_triples(problem),
            omega=problem.get("omega", 1),
            eta_scale=problem["eta_scale"] if "eta" in latents else None,
        )
    priors = {name: problem.get(name) for name in ("alpha", "beta_tag", "gamma")} | _visual_priors(problem)
    return likelihood.ctmb_log_joint(draw, **priors)  # type: ignore[arg-type]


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
    tiny = enumerated(specification)
    shape, simulate = simulated(specification, *SIZE)
    sites = simulate(study.rng, 32)
    problem, latents = shape | pick(sites, 0, OBSERVED), pick(sites, slice(None), LATENT)
    problem |= {name: 0.01 for name in ("beta", "beta_visual") if name in problem}
    problem |= {"omega": 300.0} if specification.linked else {}
    joint = collapsed(specification.function, problem, latents)
    visual = collapsed(specification.function, problem, latents, only=("phi_visual", "background", "words"))
    corrected = likelihood.visual_log_likelihood(counts(problem | latents), **_visual_priors(problem))
    printed = printed_eq_11(problem, latents)
    gap = max(
        _gap(tiny.log_joint, closed_form(specification.tiny(), tiny.latents)),
        _gap(joint, closed_form(problem, latents)),
        _gap(visual, corrected),
    )
    found = {"Eq. 11, corrected": corrected, "Eq. 11, as printed": printed}
    picture = {"kind": "agreement", "exact": visual, "found": found, "labels": ("NumPyro", "closed form")}
    note = f"Eq. 11 as printed is off by up to {_gap(visual, printed):.0f}"
    return Result("likelihoods", "log error", gap, LIKELIHOOD_TOLERANCE, note, picture=picture)


def conditionals(specification: Specification, subject: Subject, study: Study) -> Result | None:
    """Each token's conditional against ratios of the joint, in states drawn evenly from all the possible ones."""
    tiny = enumerated(specification)
    states = study.rng.permutation(np.flatnonzero(np.isfinite(tiny.log_joint)))[: study.times(150)]
    claimed = subject.conditionals(specification.tiny(), [pick(tiny.latents, state) for state in states])
    if claimed is None:
        return None
    exact, found = [], []
    tokens = [(site, token) for site, (size, _) in tiny.sites.items() for token in range(size)]
    for number, (site, token) in enumerate(tokens):
        exact.append(softmax(tiny.log_joint[tiny.alternatives(states, number)], axis=1).ravel())
        weights = softmax(np.array([own[site][token] for own in claimed], float), axis=1)
        found.append(weights[:, : tiny.radix[number]].ravel())
    x, y = np.concatenate(exact), np.concatenate(found)
    labels = "ratio of NumPyro's joint", "the sampler's conditional"
    picture = {"kind": "agreement", "exact": x, "found": {"one token, one topic": y}, "labels": labels}
    note = f"{len(states) * len(tokens):,} conditionals"
    return Result("conditionals", "error", float(np.abs(x - y).max()), CONDITIONAL_TOLERANCE, note, picture=picture)


def against_enumeration(tiny: Enumeration, problem: Problem, draws: Latents, false_alarm: float) -> Result:
    """A chain's means of the summaries, of each token's topic, and of each pair's agreement, against the exact ones."""
    visited = tiny.index(draws)
    features = summaries(problem | tiny.latents)
    tokens = range(len(tiny.radix))
    features |= {f"token {i} in topic 0": tiny.flat[:, i] == 0 for i in tokens}
    features |= {f"tokens {i} and {j} agree": tiny.flat[:, i] == tiny.flat[:, j] for i, j in combinations(tokens, 2)}
    scores, exact, found = {}, [], []
    for name, values in features.items():
        mean = tiny.probability @ values
        independent = np.sqrt(tiny.probability @ (values - mean) ** 2 / len(visited))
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
    """A long chain against the exact posterior."""
    tiny, problem = enumerated(specification), specification.tiny()
    if not tiny.connected():
        raise InputError("Single-site moves cannot reach every state of this model's tiny corpus.")
    # On one thread a batch is more of the corpus, and draws are cheap enough to show a small error in it.
    runs = [(subject, 4000)] + [(scanned, 20_000) for scanned in [subject.scanned()] if scanned]
    chains = (own.run(problem, study.rng, [100] + [1] * (study.times(n_draws) - 1)) for own, n_draws in runs)
    results = [against_enumeration(tiny, problem, draws, study.false_alarm / len(runs)) for draws in chains]
    worst = max(results, key=lambda result: result.statistic)
    return replace(worst, p_value=min((worst.p_value or 0) * len(runs), 1))
