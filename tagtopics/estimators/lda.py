"""Latent Dirichlet allocation."""

from dataclasses import dataclass

from .search import Searchable


@dataclass(eq=False)
class LDA(Searchable):
    """Topics of the visual words alone. It takes a `Corpus` or a bare table of counts.

    >>> model = LDA(n_topics=2, n_sweeps=20).fit([[9, 8, 0, 0], [0, 0, 7, 9]])
    >>> model.transform([[5, 5, 0, 0]]).shape
    (1, 2)
    """

    alpha: float = 0.2
    beta: float = 0.01

    name = "lda"

    def priors(self) -> dict[str, float]:
        return {"alpha": self.alpha, "beta_visual": self.beta}
