"""What the four relational models share: the network, the label-free start, and inference for new images."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..corpus import Corpus
from ..errors import check_number
from ..features.links import frequent_tags, tag_links
from ..models.likelihood import proportions, rtm_log_joint, visual_log_likelihood
from ..progress import track
from .base import Estimator
from .topics import fit_threads

if TYPE_CHECKING:
    from ..samplers.rtm import Sampler, State

MAX_OMEGA = 1e4
INFERENCE_SWEEPS = 60


class Run(NamedTuple):
    """Where some exact sweeps ended, and their mean counts over the second half."""

    state: "State"
    image_topic_counts: NDArray
    topic_word_counts: NDArray

    @property
    def zbar(self) -> NDArray:
        return proportions(self.image_topic_counts)


def run_sweeps(
    sampler: "Sampler",
    state: "State",
    rng: np.random.Generator,
    n_sweeps: int,
    advance: Callable[[float], None],
    refit: Callable[[NDArray], NDArray] | None = None,
) -> Run:
    """With `refit`, eta is estimated again from zbar after every other sweep, as in the paper's Tables 1 and 2."""
    from ..samplers import chain

    n_kept = n_sweeps - n_sweeps // 2
    sums: list[Any] = [0, 0]
    for sweep in range(n_sweeps):
        (state,) = chain.sweeps(sampler, state, rng, [True])
        draw = sampler.read(state)
        if sweep >= n_sweeps // 2:
            sums = [sums[0] + draw["image_topic_counts"], sums[1] + draw["topic_word_counts"]]
        if refit and sweep % 2:
            state = sampler.with_eta(state, refit(proportions(draw["image_topic_counts"])))
        advance(1)
    return Run(state, *(np.divide(total, n_kept) for total in sums))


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

        return Sampler(counts, links, self.n_topics, self.alpha, self.beta, plan or self._plan(), **options)

    def summaries(self, sampler: Any, draw: dict[str, NDArray]) -> dict[str, NDArray]:
        given = {name: getattr(sampler, name) for name in ("labels", "links", "omega", "eta_scale")}
        summaries = {
            "log_joint": rtm_log_joint(draw, alpha=self.alpha, beta=self.beta, **given),
            "log_likelihood": visual_log_likelihood(draw, beta_visual=self.beta),
            "largest_topic": draw["image_topic_counts"].sum(-2).max(-1),
        }
        return summaries | ({"eta_norm": np.linalg.norm(draw["eta"], axis=-1)} if sampler.eta_scale else {})

    def _final_log_joint(self, sampler: "Sampler", state: "State") -> float:
        return float(self.summaries(sampler, sampler.read(state))["log_joint"] / sampler.words.n_tokens)

    def _stages(self) -> tuple[int, int, int]:
        """Sweeps of LDA; then with the links; then with the labels too. All but LDA's are exact."""
        start, labelled = self.n_sweeps * 3 // 5, max(self.n_sweeps // 10, 1)
        return start, max(self.n_sweeps - start - labelled, 1), labelled

    def _lda_topics(self, corpus: Corpus) -> NDArray:
        from ..samplers import chain, ctmb

        plan, rng = self._plan(threads=fit_threads(corpus, self.n_jobs)), self._rng(11)
        sampler = ctmb.Sampler(corpus.counts, None, self.n_topics, self.alpha, self.beta, plan=plan)
        n_sweeps, state = self._stages()[0], sampler.init(rng)
        for after in track(chain.sweeps(sampler, state, rng, [False] * n_sweeps), "Learning topics", n_sweeps):
            state = after
        return sampler.words.topics(state.words)

    def _infer(
        self, corpus: Corpus, links: NDArray, topics: NDArray, omega: float, advance: Any, frozen: NDArray | None = None
    ) -> NDArray:
        """Section 5.2: zbar for new images, with the topics fixed. As in training, the links come in second."""
        from ..samplers.rtm import Sampler

        if frozen is not None:  # keep only the training images that a link reaches
            reached = np.union1d(np.arange(len(corpus)), links[:, :2])
            frozen = frozen[reached[len(corpus) :] - len(corpus)]
            links = np.column_stack([np.searchsorted(reached, links[:, :2]), links[:, 2]])
        alpha, plan, rng = self.settings_["alpha"], self._plan(full_batches=True), self._rng(12)
        sampler = Sampler(corpus.counts, links, len(topics), alpha, 1, plan, topics, frozen)
        alone, linked = sampler.given(omega=0), sampler.given(omega=omega)
        start = run_sweeps(alone, alone.init(rng), rng, INFERENCE_SWEEPS // 2, advance)
        state = linked.init(rng, sampler.words.topics(start.state.words))
        return run_sweeps(linked, state, rng, INFERENCE_SWEEPS // 2, advance).zbar

    def _own_network(self, corpus: Corpus) -> NDArray:
        if not self.linked or corpus.links is not None:
            return self.network(corpus)
        return self._tag_links(self._link_tags(corpus, self.link_tags_))
