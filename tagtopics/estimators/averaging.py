"""The usual fit: run one chain, and average the estimates of the sweeps that follow its warm-up."""

from typing import TYPE_CHECKING

import numpy as np

from ..progress import counter
from . import sharing
from .definition import Definition, Fitted
from .levelling import still_rising
from .training import Job, exact_flags

if TYPE_CHECKING:
    from ..samplers.engine.chain import State

TRACE_EVERY = 10  # sweeps between entries of `log_joint_`
KEEP_EVERY = 4  # exact sweeps between the states that are averaged
LONG_FIT = 200  # sweeps. Past this those gaps grow, as reading tables is slow
LARGE_TABLES = 10**5  # cells. With fewer, a fit may be ten times as long before they do


def average_one_chain(definition: Definition, job: Job) -> Fitted:
    """The fitted attributes: the means of `definition.estimates`, the traces, and the priors that were used."""
    sampler, rng, gather = definition.sampler(job.plan), job.engine.rng(), job.checkpoint.gather
    rng.bit_generator.state = gather(rng.bit_generator.state)[0]  # processes without a seed take the first one's
    exact, to_go = exact_flags(job.n_sweeps, job.n_warmup), np.arange(job.n_sweeps)[::-1]
    is_large = sampler.n_topics * sampler.counts.shape[1] > LARGE_TABLES
    stretch = -(-job.n_sweeps // (LONG_FIT if is_large else 10 * LONG_FIT))
    kept, traced = exact & (to_go % (KEEP_EVERY * stretch) == 0), to_go % (TRACE_EVERY * stretch) == 0

    def observe(sweep: int, state: "State") -> "State":
        if job.callback and exact[sweep]:
            job.callback(sampler.read(state, assignments=True))
        if kept[sweep] or traced[sweep]:
            sampler.check(state)
            draw = sampler.read(state)
        if traced[sweep]:
            stage.notes.setdefault("trace", []).append(sharing.trace(definition, draw, sampler.priors, gather))
        if kept[sweep]:
            means = stage.notes.setdefault("means", {})
            for name, value in definition.estimates(draw, sampler.priors).items():
                share = value / kept.sum()
                share += means.get(name, 0)  # in place, as it may be large
                means[name] = share
        return state

    with counter("Training", job.n_sweeps) as advance:
        stage = job.stage("topics", advance)
        stage.run(sampler, lambda: sampler.init(rng), rng, exact, observe)
    n_tokens = sum(gather(definition.corpus.lengths.sum()))
    log_joint, log_likelihood = np.transpose(stage.notes["trace"]) / n_tokens
    traces = {"log_joint_": log_joint, "log_likelihood_": log_likelihood, "sweeps_": np.flatnonzero(traced) + 1}
    before_exact = max(np.searchsorted(traces["sweeps_"], exact.index(True), "right") - 1, 0)
    rise = still_rising(log_joint[before_exact], log_joint[-1], n_tokens) if len(log_joint) > 1 else None
    return stage.notes["means"] | traces | {"priors_": sampler.priors, "late_rise_": rise}
