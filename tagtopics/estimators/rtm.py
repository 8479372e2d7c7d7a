"""The relational topic model without labels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..corpus import Corpus
from ..errors import InputError
from ..features.links import frequent_tags
from ..progress import counter
from .checkpoint import Checkpoint
from .relational import INFERENCE_SWEEPS, Relational, run_sweeps
from .topics import smoothed
from .training import Stage

if TYPE_CHECKING:
    from ..samplers.rtm import Sampler
    from ..samplers.stream import Plan


@dataclass(eq=False)
class RTM(Relational):
    """Topics that explain both the visual words and the links. The settings are `SSRTM`'s.

    After `fit`, `components_` is topics x words (Eq. 7), and `zbar_` images x topics.
    """

    omega: float = 1.0
    n_links: int = 30
    n_tags: int = 457

    name = "rtm"

    def sampler(self, corpus: Corpus, plan: "Plan", **options: Any) -> "Sampler":
        if options.pop("category", None) is not None:
            raise InputError("RTM has no labels, so it takes no category.")
        return self._sampler(corpus.counts, self.network(corpus), plan, **options).given(omega=self.omega)

    def _learn(self, corpus: Corpus, start: NDArray, checkpoint: Checkpoint) -> dict[str, Any]:
        sampler, n_sweeps, rng = self.sampler(corpus, self.plan()), sum(self._stages()[1:]), self._rng(13)
        with counter("Training with links", n_sweeps) as advance:
            stage = Stage(advance, checkpoint, "links")
            run = run_sweeps(sampler, lambda: sampler.init(rng, start), rng, n_sweeps, stage)
        return {
            "components_": smoothed(run.topic_word_counts, self.beta),
            "zbar_": run.zbar,
            "links_": sampler.links,
            "link_tags_": frequent_tags(corpus, self.n_tags),
            "log_joint_": np.array([self._final_log_joint(sampler, run)]),
        }

    def transform(self, X: Any) -> NDArray:
        """zbar for new images, which are linked among themselves."""
        corpus = self._unseen(X)
        with counter("Inferring topics", INFERENCE_SWEEPS) as advance:
            return self._infer(corpus, self._own_network(corpus), self.components_, self.settings_["omega"], advance)

    def link_probabilities(self, pairs: Any) -> NDArray:
        """Eq. 2 for (i, j) pairs of training images: the chance that a link between them is positive."""
        pairs, n_images = np.asarray(pairs), len(self.corpus)
        if (
            pairs.ndim != 2
            or pairs.shape[1] != 2
            or pairs.dtype.kind not in "iu"
            or ((pairs < 0) | (pairs >= n_images)).any()
        ):
            raise InputError(f"pairs must be (i, j) pairs of whole numbers from 0 to {n_images - 1}.")
        return np.minimum(self.zbar_[pairs[:, 0]], self.zbar_[pairs[:, 1]]).sum(1)
