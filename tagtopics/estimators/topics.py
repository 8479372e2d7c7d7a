"""Fitting and inference for the CTMB family, of which LDA and CorrLDA are special cases."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..archive import PathLike
from ..corpus import Corpus
from ..errors import InputError, check_number
from ..parallel import in_threads
from ..progress import counter
from . import sharing
from .base import Estimator
from .checkpoint import Checkpoint
from .training import Stage, exact_flags, fit_threads

if TYPE_CHECKING:
    from ..samplers.ctmb import Sampler
    from ..samplers.stream import Plan

TRACE_EVERY = 10  # sweeps between entries of `log_joint_`
KEEP_EVERY = 4  # exact sweeps between the states that a fit averages
LANE_TOKENS = 1 << 13  # unseen images are inferred about this many words a lane at a time
CHUNK_TOKENS = 1 << 25  # at most
FEW_LANES = 2  # for a query, as a full batch would be mostly padding. With one lane XLA copies a table at every step
INFERENCE_SWEEPS = 50


def smoothed(counts: NDArray, prior: float) -> NDArray:
    """The posterior mean of each row's Dirichlet: Eqs. 6 to 8, and theta."""
    return (counts + prior) / (counts.sum(-1, keepdims=True) + counts.shape[-1] * prior)


@dataclass(eq=False)
class TopicModel(Estimator):
    """After `fit`:

    Attributes:
        components_: topics x visual words, Eq. 6.
        background_: the background's distribution, Eq. 7 (CTMB).
        topic_tags_: topics x `tags_`, Eq. 8 (CTMB and CorrLDA).
        theta_: training images x topics.
        priors_: the priors that the exact sweeps used, given or learned.
        log_joint_: the collapsed log joint per visual word after each sweep in `sweeps_`, the last among them.
        log_likelihood_: Eq. 11 per visual word, likewise.
    """

    drivers = ("auto", "batched", "plain", "wide", "sharded")

    def priors(self) -> dict[str, float]:
        """The hyperparameters, as `tagtopics.models.ctmb` names them."""
        raise NotImplementedError

    def sampler(self, corpus: Corpus, plan: "Plan", **options: Any) -> "Sampler":
        from ..samplers import processes, sharded

        tagged = "beta_tag" in self.priors() and any(processes.Team(plan.devices).values(any(corpus.tags)))
        settings: dict[str, Any] = self.priors() | {"conditional": getattr(self, "conditional", "exact")}
        tags = corpus.tag_counts() if tagged else None
        return sharded.sampler(corpus.counts, tags, self.n_topics, plan=plan, **settings, **options)

    def summaries(self, sampler: Any, draw: dict[str, NDArray]) -> dict[str, NDArray]:
        from ..models.likelihood import ctmb_log_joint, visual_log_likelihood

        sizes = draw["image_topic_counts"].sum(-2)
        summaries = {
            "log_joint": ctmb_log_joint(draw, **self.priors()),
            "log_likelihood": visual_log_likelihood(draw, **self.priors()),
            "largest_topic": sizes.max(-1),
        }
        if "image_background_counts" in draw:
            summaries["background_words"] = draw["image_background_counts"].sum(-1)
        return summaries

    def _estimates(self, draw: dict[str, NDArray], priors: dict[str, float]) -> dict[str, NDArray]:
        sources = {
            "theta_": ("image_topic_counts", "alpha"),
            "components_": ("topic_word_counts", "beta_visual"),
            "background_": ("background_word_counts", "beta_background"),
            "topic_tags_": ("topic_tag_counts", "beta_tag"),
        }
        found = {name: smoothed(draw[n], priors[prior]) for name, (n, prior) in sources.items() if n in draw}
        return found | ({"tag_totals_": draw["topic_tag_counts"].sum(1)} if "topic_tags_" in found else {})

    def _learn(self, corpus: Corpus, plan: "Plan", checkpoint: Checkpoint) -> dict[str, Any]:
        from ..models.likelihood import visual_log_likelihood

        sampler, rng, gather = self.sampler(corpus, plan), self._rng(), checkpoint.gather
        rng.bit_generator.state = gather(rng.bit_generator.state)[0]  # processes without a seed take the first one's
        exact, left = exact_flags(self.n_sweeps), np.arange(self.n_sweeps)[::-1]
        kept, traced = exact & (left % KEEP_EVERY == 0), left % TRACE_EVERY == 0

        def observe(sweep: int, state: Any) -> Any:
            if kept[sweep] or traced[sweep]:
                draw, priors = sampler.read(state), sampler.priors
            if traced[sweep]:
                scores = [sharing.log_joint(draw, priors, gather), visual_log_likelihood(draw, **priors)]
                stage.notes["trace"].append(scores)
            if kept[sweep]:
                for name, value in self._estimates(draw, priors).items():
                    stage.notes["means"][name] = stage.notes["means"].get(name, 0) + value / kept.sum()
            return state

        with counter("Training", self.n_sweeps) as advance:
            stage = Stage(advance, checkpoint, "topics", self.learn_priors, {"trace": [], "means": {}})
            stage.run(sampler, lambda: sampler.init(rng), rng, exact, observe)
        log_joint, log_likelihood = np.transpose(stage.notes["trace"]) / sum(gather(corpus.lengths.sum()))
        traces = {"log_joint_": log_joint, "log_likelihood_": log_likelihood, "sweeps_": np.flatnonzero(traced) + 1}
        return stage.notes["means"] | traces | {"priors_": sampler.priors, "n_trained_": len(corpus)}

    def _read_out(self, corpus: Corpus, fitted: dict[str, Any]) -> dict[str, Any]:
        """The further attributes that a subclass derives from the topics."""
        return {}

    def fit(self, X: Any, y: None = None, checkpoint: PathLike | None = None) -> Self:
        """Learn the topics of a `Corpus`, or of a table of counts.

        With `checkpoint`, progress is saved to that file as it goes, and a fit that finds the file goes on from it.
        With `driver="sharded"` under `jax.distributed`, `X` is this process's share of the images.
        """
        from ..samplers.processes import Team

        corpus = self._start_fit(X)
        plan = self.plan(len(corpus), fit_threads(corpus, self.n_jobs), shared=True)
        gather = Team(plan.devices).values
        corpus = sharing.agree(corpus, self.get_params() | {"model": self.name}, bool(checkpoint), gather)
        settings = self.get_params() | {"n_jobs": [plan.threads, len(plan.devices)]}
        progress = Checkpoint(checkpoint, corpus, settings, gather=gather)
        fitted = self._learn(corpus, plan, progress)
        self._finish_fit(corpus, fitted["priors_"], **fitted, **self._read_out(corpus, fitted))
        gather(None)  # no process drops its checkpoint while another may still need it
        progress.remove()
        return self

    @property
    def sources(self) -> NDArray:
        """Every distribution that a visual word may come from: the topics, then the background if there is one."""
        return np.vstack([self.components_, self.background_]) if "gamma" in self.priors_ else self.components_

    def _infer(self, counts: sparse.csr_array, tags: sparse.csr_array | None, n_sweeps: int) -> tuple[NDArray, NDArray]:
        """Section III-C: sweeps with the topics fixed. Returns theta, and each source's share of the next word."""
        from ..samplers import inference, sharded

        check_number("n_sweeps", n_sweeps, 1, 10**7, whole=True)
        settings = self.priors_ | {"conditional": self.settings_.get("conditional", "exact")}
        fixed = self.sources.astype(np.float32), getattr(self, "topic_tags_", None)
        n_images = counts.shape[0]
        plan = self.plan(n_images, full_batches=True)
        # Chunks depend on the images alone, so the number of cores does not change the result.
        size = min(LANE_TOKENS * max(plan.driver.LANES, 32), CHUNK_TOKENS) * max(len(plan.devices), 1)
        n_chunks = -(-int(counts.sum() + n_images) // size)
        if not plan.devices:
            n_chunks += n_chunks % 2 * (n_images >= 64)  # an even number, for two cores
            plan = plan._replace(lanes=FEW_LANES) if n_images <= 2 * FEW_LANES else plan
        chunks = np.array_split(np.arange(n_images), min(n_chunks, n_images))

        def run(index: int) -> list[NDArray]:
            rows = chunks[index]
            own = tags[rows] if tags is not None and tags[rows].nnz else None
            sampler = sharded.sampler(counts[rows], own, len(self.components_), plan=plan, fixed=fixed, **settings)
            return inference.infer(sampler, self._rng(2, index), n_sweeps, advance)

        with counter("Inferring topics", len(chunks)) as advance:
            each = in_threads(run, range(len(chunks)), self.n_jobs if len(chunks) > 1 and not plan.devices else 1)
            theta, shares = map(np.vstack, zip(*each, strict=True))
        return theta, np.column_stack([shares, (1 - shares.sum(1)).clip(0)]) if "gamma" in settings else theta

    def mixtures(self, X: Any, n_sweeps: int = INFERENCE_SWEEPS) -> NDArray:
        """Images x `sources`: the chance that an image's next word comes from each, given its words."""
        return self._infer(self._unseen(X).counts, None, n_sweeps)[1]

    def transform(self, X: Any, use_tags: bool = True, n_sweeps: int = INFERENCE_SWEEPS) -> NDArray:
        """theta for unseen images: images x topics. Their tags, where the model knows them, count as evidence."""
        corpus = self._unseen(X)
        tags = corpus.tag_counts(self.tags_) if use_tags and hasattr(self, "topic_tags_") else None
        return self._infer(corpus.counts, tags, n_sweeps)[0]

    def fit_transform(self, X: Any, y: None = None) -> NDArray:
        return self.fit(X).transform(X)

    def score(self, X: Any, y: None = None, n_sweeps: int = INFERENCE_SWEEPS) -> float:
        """Held-out log likelihood per visual word: a random half of each image's words predicts the other half."""
        from ..models.likelihood import completion_log_likelihood

        seen, held_out = self._halves(self._unseen(X).counts)
        if not held_out.sum():
            raise InputError("These images have too few visual words to hold any out.")
        mixture = self._infer(seen, None, n_sweeps)[1]
        return float(completion_log_likelihood(held_out, mixture, self.sources).sum() / held_out.sum())

    def _halves(self, counts: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
        seen = counts.copy()
        seen.data = self._rng(3).binomial(counts.data, 0.5).astype(np.int32)
        return seen, counts - seen
