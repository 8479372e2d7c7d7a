"""Fitting and inference for the CTMB family, of which LDA and CorrLDA are special cases."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..archive import PathLike, compact
from ..corpus import Corpus
from ..errors import InputError, check_number
from ..parallel import in_threads, n_threads
from ..progress import counter, track
from .base import Estimator, exact_flags
from .checkpoint import Checkpoint

if TYPE_CHECKING:
    from ..samplers.ctmb import Sampler
    from ..samplers.stream import Plan

TRACE_EVERY = 10  # sweeps between entries of `log_joint_`
KEEP_EVERY = 4  # exact sweeps between the states that a fit averages
BLOCK_TOKENS = 20_000  # with fewer in a thread's turn, it would spend its time being woken
CHUNK_TOKENS = 1 << 18  # unseen images are inferred about this many words at a time
INFERENCE_SWEEPS = 50


def smoothed(counts: NDArray, prior: float) -> NDArray:
    """The posterior mean of each row's Dirichlet: Eqs. 6 to 8, and theta."""
    return (counts + prior) / (counts.sum(-1, keepdims=True) + counts.shape[-1] * prior)


def fit_threads(corpus: Corpus, n_jobs: int | None) -> int:
    return int(np.clip(np.sqrt(corpus.lengths.sum() / BLOCK_TOKENS), 1, min(n_threads(n_jobs), 64)))


@dataclass(eq=False)
class TopicModel(Estimator):
    """After `fit`:

    Attributes:
        components_: topics x visual words, Eq. 6.
        background_: the background's distribution, Eq. 7 (CTMB).
        topic_tags_: topics x `tags_`, Eq. 8 (CTMB and CorrLDA).
        theta_: training images x topics.
        log_joint_: the collapsed log joint per visual word after each sweep in `sweeps_`, the last among them.
        log_likelihood_: Eq. 11 per visual word, likewise.
    """

    drivers = ("batched", "plain", "wide")

    def priors(self) -> dict[str, float]:
        """The hyperparameters, as `tagtopics.models.ctmb` names them."""
        raise NotImplementedError

    def sampler(self, corpus: Corpus, plan: "Plan", **options: Any) -> "Sampler":
        from ..samplers.ctmb import Sampler

        tags = corpus.tag_counts() if "beta_tag" in self.priors() else None
        settings: dict[str, Any] = self.priors() | {"conditional": getattr(self, "conditional", "exact")}
        return Sampler(corpus.counts, tags, self.n_topics, plan=plan, **settings, **options)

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

    def _estimates(self, draw: dict[str, NDArray]) -> dict[str, NDArray]:
        sources = {
            "theta_": ("image_topic_counts", "alpha"),
            "components_": ("topic_word_counts", "beta_visual"),
            "background_": ("background_word_counts", "beta_background"),
            "topic_tags_": ("topic_tag_counts", "beta_tag"),
        }
        found = {name: smoothed(draw[n], self.priors()[prior]) for name, (n, prior) in sources.items() if n in draw}
        return found | ({"tag_totals_": draw["topic_tag_counts"].sum(1)} if "topic_tags_" in found else {})

    def _learn(self, corpus: Corpus, checkpoint_path: PathLike | None) -> dict[str, Any]:
        from ..samplers import chain

        plan, rng = self._plan(threads=fit_threads(corpus, self.n_jobs)), self._rng()
        checkpoint = Checkpoint(checkpoint_path, corpus, self.get_params() | {"n_jobs": plan.threads})
        earlier, sampler = checkpoint.load(), self.sampler(corpus, plan)
        if earlier:
            rng.bit_generator.state = earlier["generator"]
        state = sampler.state(**earlier["topics"]) if earlier else sampler.init(rng)
        done, means, trace = (earlier["done"], earlier["means"], earlier["trace"]) if earlier else (0, {}, [])

        def progress() -> dict[str, Any]:
            draw = sampler.read(state, assignments=True)
            topics = {name: compact(draw[name]) for name in ("word_topics", "tag_topics") if name in draw}
            return {
                "generator": rng.bit_generator.state,
                "topics": topics,
                "done": done,
                "means": means,
                "trace": trace,
            }

        exact, left = exact_flags(self.n_sweeps), np.arange(self.n_sweeps)[::-1]
        kept, traced = exact & (left % KEEP_EVERY == 0), left % TRACE_EVERY == 0
        for after in track(chain.sweeps(sampler, state, rng, exact[done:].tolist()), "Training", self.n_sweeps - done):
            state = after
            if kept[done] or traced[done]:
                draw = sampler.read(state)
            if traced[done]:
                summaries = self.summaries(sampler, draw)
                trace.append([summaries["log_joint"], summaries["log_likelihood"]])
            if kept[done]:
                for name, value in self._estimates(draw).items():
                    means[name] = means.get(name, 0) + value / kept.sum()
            done += 1
            checkpoint.offer(progress)
        log_joint, log_likelihood = np.transpose(trace) / corpus.lengths.sum()
        traces = {"log_joint_": log_joint, "log_likelihood_": log_likelihood, "sweeps_": np.flatnonzero(traced) + 1}
        return means | traces | {"priors_": self.priors(), "n_trained_": len(corpus)}

    def fit(self, X: Any, y: None = None, checkpoint: PathLike | None = None) -> Self:
        """Learn the topics of a `Corpus`, or of a table of counts.

        With `checkpoint`, progress is saved to that file as it goes, and a fit that finds the file goes on from it.
        """
        corpus = self._start_fit(X)
        self._finish_fit(corpus, **self._learn(corpus, checkpoint))
        if checkpoint:
            Path(checkpoint).unlink(missing_ok=True)
        return self

    def _sources(self) -> NDArray:
        return np.vstack([self.components_, self.background_]) if "gamma" in self.priors_ else self.components_

    def _infer(self, counts: sparse.csr_array, tags: sparse.csr_array | None, n_sweeps: int) -> tuple[NDArray, NDArray]:
        """Section III-C: sweeps with the topics fixed. Returns theta, and each source's share of the next word."""
        from ..samplers import chain
        from ..samplers.ctmb import Sampler

        check_number("n_sweeps", n_sweeps, 1, 10**7, whole=True)
        priors, n_topics = self.priors_, len(self.components_)
        fixed = self._sources(), getattr(self, "topic_tags_", None)
        conditional = self.settings_.get("conditional", "exact")
        lengths = counts.sum(1)
        # Chunks depend on the images alone, so the number of cores does not change the result.
        n_chunks = 2 * -(-int(lengths.sum() + len(lengths)) // (2 * CHUNK_TOKENS)) if len(lengths) >= 64 else 1
        chunks = np.array_split(np.arange(len(lengths)), min(n_chunks, len(lengths)))

        def run(index: int) -> tuple[NDArray, NDArray]:
            rows, rng = chunks[index], self._rng(2, index)
            own_tags = None if tags is None else tags[rows]
            plan = self._plan(full_batches=True)
            sampler = Sampler(
                counts[rows], own_tags, n_topics, conditional=conditional, plan=plan, fixed=fixed, **priors
            )
            theta, shares = np.zeros((len(rows), n_topics)), np.zeros((len(rows), n_topics))
            for sweep, state in enumerate(chain.sweeps(sampler, sampler.init(rng), rng, [True] * n_sweeps)):
                if sweep >= n_sweeps // 2:
                    n_t = sampler.words.image_counts(state.words.image)[:, :n_topics]
                    theta += (now := smoothed(n_t, priors["alpha"]))
                    if "gamma" in priors:
                        now *= ((n_t.sum(1) + priors["gamma"]) / (lengths[rows] + 2 * priors["gamma"]))[:, None]
                    shares += now
                advance(1 / n_sweeps)
            return theta / (n_sweeps - n_sweeps // 2), shares / (n_sweeps - n_sweeps // 2)

        with counter("Inferring topics", len(chunks)) as advance:
            theta, shares = map(np.vstack, zip(*in_threads(run, range(len(chunks)), self.n_jobs), strict=True))
        return theta, np.column_stack([shares, 1 - shares.sum(1)]) if "gamma" in priors else shares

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
        return float(completion_log_likelihood(held_out, mixture, self._sources()).sum() / held_out.sum())

    def _halves(self, counts: sparse.csr_array) -> tuple[sparse.csr_array, sparse.csr_array]:
        seen = counts.copy()
        seen.data = self._rng(3).binomial(counts.data, 0.5).astype(np.int32)
        return seen, counts - seen
