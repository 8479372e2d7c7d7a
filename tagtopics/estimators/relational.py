"""What the four relational models share: the network, the label-free start, and inference for new images."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..archive import PathLike
from ..corpus import Corpus
from ..errors import check_number
from ..features.links import frequent_tags, tag_links
from ..models.likelihood import proportions, rtm_log_joint, visual_log_likelihood
from ..progress import counter
from .base import Estimator
from .checkpoint import Checkpoint
from .training import Stage, fit_threads

if TYPE_CHECKING:
    from ..samplers.rtm import Sampler, State

MAX_OMEGA = 1e4
INFERENCE_SWEEPS = 60


class Run(NamedTuple):
    """Where some exact sweeps ended, and their mean counts over the second half."""

    last: dict[str, NDArray]
    image_topic_counts: NDArray
    topic_word_counts: NDArray

    @property
    def zbar(self) -> NDArray:
        return proportions(self.image_topic_counts)


def run_sweeps(
    sampler: "Sampler",
    start: Callable[[], "State"],
    rng: np.random.Generator,
    n_sweeps: int,
    stage: Stage,
    refit: Callable[[NDArray], NDArray] | None = None,
) -> Run:
    """With `refit`, eta is estimated again from zbar after every other sweep, as in the paper's Tables 1 and 2."""
    names = "image_topic_counts", "topic_word_counts"

    def observe(sweep: int, state: "State") -> "State":
        draw = sampler.read(state)
        if sweep >= n_sweeps // 2:
            stage.notes |= {name: stage.notes.get(name, 0) + draw[name] for name in names}
        if refit and sweep % 2:
            return sampler.with_eta(state, refit(proportions(draw["image_topic_counts"])))
        return state

    last = sampler.read(stage.run(sampler, start, rng, [True] * n_sweeps, observe), assignments=True)
    return Run(last, *(stage.notes[name] / (n_sweeps - n_sweeps // 2) for name in names))


@dataclass(eq=False)
class Relational(Estimator):
    n_topics: int = 100
    alpha: float = 0.2
    beta: float = 0.01
    n_sweeps: int = field(default=100, kw_only=True)

    linked: ClassVar[bool] = True

    def check_settings(self) -> None:
        super().check_settings()
        if self.linked:
            check_number("n_links", self.n_links, 0, 10_000, whole=True)
            check_number("n_tags", self.n_tags, 1, 10**7, whole=True)
            if not (isinstance(self.omega, str) and self.omega == "cv" and hasattr(self, "predict")):
                check_number("omega", self.omega, 0, MAX_OMEGA)

    def _link_tags(self, corpus: Corpus, vocabulary: list[str]) -> sparse.csr_array:
        """An image with no words can have no link, so it is not offered one."""
        tags = (corpus.tag_counts(vocabulary) * (corpus.lengths > 0)[:, None]).tocsr()
        tags.eliminate_zeros()
        return tags

    def _tag_links(self, tags: sparse.csr_array, n_sources: int | None = None) -> NDArray:
        return tag_links(tags, self.n_links, self._rng(10), n_sources)

    def network(self, corpus: Corpus) -> NDArray:
        """The (i, j, sign) links that the model uses: the corpus's own, or else those that its tags give."""
        if not self.linked:
            return np.zeros((0, 3), np.int32)
        if corpus.links is not None:
            return corpus.links
        return self._tag_links(self._link_tags(corpus, frequent_tags(corpus, self.n_tags)))

    def _sampler(self, counts: sparse.csr_array, links: NDArray, plan: Any = None, **options: Any) -> "Sampler":
        from ..samplers.rtm import Sampler

        return Sampler(counts, links, self.n_topics, self.alpha, self.beta, plan or self.plan(), **options)

    def summaries(self, sampler: Any, draw: dict[str, NDArray]) -> dict[str, NDArray]:
        given = {name: getattr(sampler, name) for name in ("labels", "links", "omega", "eta_scale")}
        summaries = {
            "log_joint": rtm_log_joint(draw, alpha=self.alpha, beta=self.beta, **given),
            "log_likelihood": visual_log_likelihood(draw, beta_visual=self.beta),
            "largest_topic": draw["image_topic_counts"].sum(-2).max(-1),
        }
        return summaries | ({"eta_norm": np.linalg.norm(draw["eta"], axis=-1)} if sampler.eta_scale else {})

    def _final_log_joint(self, sampler: "Sampler", run: Run) -> float:
        return float(self.summaries(sampler, run.last)["log_joint"] / sampler.words.n_tokens)

    def _stages(self) -> tuple[int, int, int]:
        """Sweeps of LDA; then with the links; then with the labels too. All but LDA's are exact."""
        start, labelled = self.n_sweeps * 3 // 5, max(self.n_sweeps // 10, 1)
        return start, max(self.n_sweeps - start - labelled, 1), labelled

    def _lda_start(self, corpus: Corpus, checkpoint: Checkpoint) -> tuple[NDArray, dict[str, float]]:
        """Each word's topic after LDA's sweeps, and the priors then."""
        from ..samplers import ctmb

        plan, rng, n_sweeps = self.plan(threads=fit_threads(corpus, self.n_jobs)), self._rng(11), self._stages()[0]
        sampler = ctmb.Sampler(corpus.counts, None, self.n_topics, self.alpha, self.beta, plan=plan)
        with counter("Learning topics", n_sweeps) as advance:
            stage = Stage(advance, checkpoint, "start", self.learn_priors)
            state = stage.run(sampler, lambda: sampler.init(rng), rng, [False] * n_sweeps)
        return sampler.words.topics(state.words), sampler.priors

    def _check_labels(self, corpus: Corpus) -> None:
        """Raise, before any sweep, the errors that labels would cause."""

    def _learn(self, corpus: Corpus, start: NDArray, checkpoint: Checkpoint) -> dict[str, Any]:
        """The fitted attributes, from LDA's topics."""
        raise NotImplementedError

    def fit(self, X: Any, y: None = None, checkpoint: PathLike | None = None) -> Self:
        """Learn from a `Corpus`: its words, its links or tags, and any labels. A label of None is unknown.

        With `checkpoint`, progress is saved to that file as it goes, and a fit that finds the file goes on from it.
        """
        corpus = self._start_fit(X)
        self._check_labels(used := self.learns_from(corpus))
        settings = self.get_params() | {"n_jobs": fit_threads(used, self.n_jobs), "model": self.name}
        progress = Checkpoint(checkpoint, corpus, settings)
        start, priors = self._lda_start(used, progress)
        fitted = replace(self, alpha=priors["alpha"], beta=priors["beta_visual"])._learn(corpus, start, progress)
        self._finish_fit(corpus, priors, **fitted)
        progress.remove()
        return self

    def _infer(
        self, corpus: Corpus, links: NDArray, topics: NDArray, omega: float, advance: Any, frozen: NDArray | None = None
    ) -> NDArray:
        """Section 5.2: zbar for new images, with the topics fixed. As in training, the links come in second."""
        from ..samplers.rtm import Sampler

        if frozen is not None:  # keep only the training images that a link reaches
            reached = np.union1d(np.arange(len(corpus)), links[:, :2])
            frozen = frozen[reached[len(corpus) :] - len(corpus)]
            links = np.column_stack([np.searchsorted(reached, links[:, :2]), links[:, 2]])
        alpha, plan, rng = self.settings_["alpha"], self.plan(full_batches=True), self._rng(12)
        sampler = Sampler(corpus.counts, links, len(topics), alpha, 1, plan, topics, frozen)
        alone, linked = sampler.given(omega=0), sampler.given(omega=omega)
        start = run_sweeps(alone, lambda: alone.init(rng), rng, INFERENCE_SWEEPS // 2, Stage(advance)).last[
            "word_topics"
        ]
        return run_sweeps(linked, lambda: linked.init(rng, start), rng, INFERENCE_SWEEPS // 2, Stage(advance)).zbar

    def _own_network(self, corpus: Corpus) -> NDArray:
        if not self.linked or corpus.links is not None:
            return self.network(corpus)
        return self._tag_links(self._link_tags(corpus, self.link_tags_))
