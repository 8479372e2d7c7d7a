"""ss-RTM, s-RTM and sLDA: one chain for each category against the others, all from one label-free start."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..archive import compact
from ..corpus import Corpus, fold
from ..errors import InputError, check_choice, suggestion
from ..features.links import frequent_tags
from ..parallel import spread
from ..progress import counter
from . import labels
from .checkpoint import Checkpoint
from .evidence import Evidence, to_probabilities
from .relational import INFERENCE_SWEEPS, Relational, Run, run_sweeps
from .search import READOUTS, frame
from .topics import smoothed
from .training import Stage

if TYPE_CHECKING:
    from pandas import DataFrame

    from ..samplers.rtm import Sampler
    from ..samplers.stream import Plan

Advance = Callable[[float], None]
SLDA_SWEEPS = 2  # that give eta its start


@dataclass(eq=False)
class Recogniser(Relational):
    eta: Any = None
    eta_scale: float = 3.0

    transductive: ClassVar[bool] = True

    def learns_from(self, corpus: Corpus) -> Corpus:
        """s-RTM learns from the labelled images alone; the others keep their rows, with no words."""
        if self.transductive:
            return corpus
        return corpus.replace(counts=corpus.counts * np.array([own is not None for own in corpus.labels])[:, None])

    def _fixed_etas(self, n_categories: int) -> Any:
        if self.eta is None:
            return [None] * n_categories
        try:
            return np.broadcast_to(np.asarray_chkfinite(self.eta, float), (n_categories, self.n_topics))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"eta must be {self.n_topics} finite numbers, or a row of them for each category."
            ) from error

    def _omegas(self) -> tuple[float, ...]:
        return (0.0,) if not self.linked else labels.OMEGAS if self.omega == "cv" else (float(self.omega),)

    def _label_free(self, sampler: "Sampler", start: NDArray, omegas: Any, stage: Stage) -> dict[float, Run]:
        def run(omega: float) -> Run:
            linked, rng = sampler.given(omega=omega), self._rng(14)
            own = Stage(stage.advance, stage.checkpoint, f"{stage.name}, omega {omega}")
            return run_sweeps(linked, lambda: linked.init(rng, start), rng, self._stages()[1], own)

        return dict(zip(omegas, spread(run, omegas, self.n_jobs), strict=True))

    def _fold_network(self, corpus: Corpus, folds: NDArray) -> NDArray:
        """Each fold a network of its own, as new images will be."""
        if corpus.links is not None:
            return corpus.links[folds[corpus.links[:, 0]] == folds[corpus.links[:, 1]]]
        tags = self._link_tags(corpus, frequent_tags(corpus, self.n_tags))
        members = [np.flatnonzero(folds == fold) for fold in range(labels.N_FOLDS)]
        within = [(rows, self._tag_links(tags[rows])) for rows in members]
        return np.vstack([np.column_stack([rows[links[:, :2]], links[:, 2]]) for rows, links in within])

    def _cross_validate(
        self, corpus: Corpus, sampler: "Sampler", start: NDArray, signs: NDArray, stage: Stage
    ) -> tuple[list[float], dict[float, Run]]:
        """Each category's omega, and the chains on `sampler`'s network that choosing it took."""
        omegas = self._omegas()
        if len(omegas) == 1 or not len(sampler.links):
            return [omegas[0]] * signs.shape[1], {}
        order = self._rng(15).permutation(len(corpus))
        folds = np.argsort(order) % labels.N_FOLDS
        if not self.transductive:
            sampler = self._sampler(corpus.counts, self._fold_network(corpus, folds))
        runs = self._label_free(sampler, start, omegas, stage)
        zbars = {omega: run.zbar for omega, run in runs.items()}
        used = (labels.fold_signs(own * (corpus.lengths > 0), folds, order) for own in signs.T)
        return [labels.choose_omega(zbars, own, folds) for own in used], runs if self.transductive else {}

    def sampler(self, corpus: Corpus, plan: "Plan", category: str | None = None, **options: Any) -> "Sampler":
        names = corpus.categories
        if category is None and len(names) > 1:
            raise InputError(f"Say which category to sample for: category= one of {', '.join(names)}.")
        if category is not None and names and fold(category) not in map(fold, names):
            raise InputError(f"No image is in the category {category!r}.{suggestion(category, names)}")
        corpus = self.learns_from(corpus)
        signs = corpus.label_signs([category or (names or [""])[0]])
        sampler = self._sampler(corpus.counts, self.network(corpus), plan, **options)
        omega = self._omegas()[0]
        if len(self._omegas()) > 1:
            start = replace(self, learn_priors=False)._lda_start(corpus, Checkpoint())[0]
            with counter("Choosing omega", len(labels.OMEGAS) * self._stages()[1]) as advance:
                (omega,), _ = self._cross_validate(corpus, sampler, start, signs, Stage(advance))
        (eta,) = self._fixed_etas(1)
        return sampler.given(signs[:, 0], omega, eta, self.eta_scale if eta is None else None)

    @staticmethod
    def _signs(corpus: Corpus) -> NDArray:
        if not corpus.categories:
            raise InputError("No image has a category. Give labels, or for a folder use --folder-labels.")
        signs = corpus.label_signs(corpus.categories) * (corpus.lengths > 0)[:, None]
        for category, own in zip(corpus.categories, signs.T, strict=True):
            if not (own > 0).any():
                raise InputError(f"The category {category!r} has no positive example with visual words.")
            if not (own < 0).any():
                raise InputError(
                    f"The category {category!r} has no negative example. An empty label means unlabelled; "
                    "mark some images as in no category, with - in a table or [] in Python."
                )
        return signs

    def _check_labels(self, corpus: Corpus) -> None:
        self._fixed_etas(self._signs(corpus).shape[1])

    def _fit_category(
        self, sampler: "Sampler", start: NDArray, warm: Run, signs: NDArray, omega: float, eta: Any, advance: Advance
    ) -> dict[str, Any]:
        """Tables 1 and 2: eta from sLDA, then Gibbs sweeps and logistic regression in turn."""
        rng = self._rng(16)

        def refit(zbar: NDArray) -> NDArray:
            return labels.fit_eta(zbar, signs, self.eta_scale) if eta is None else eta

        slda = sampler.given(signs, 0, refit(warm.zbar))
        first = run_sweeps(slda, lambda: slda.state(start), rng, SLDA_SWEEPS, Stage(advance))
        own = sampler.given(signs, omega, refit(first.zbar))
        run = run_sweeps(
            own, lambda: own.state(warm.last["word_topics"]), rng, self._stages()[2], Stage(advance), refit
        )
        return {
            "zbar": run.zbar,
            "eta_": refit(run.zbar),
            "components_": smoothed(run.topic_word_counts, self.beta).astype(np.float32),
            "image_topic_counts_": compact(run.last["image_topic_counts"]),
            "log_joint_": self._final_log_joint(own, run),
        }

    def _learn(self, whole: Corpus, start: NDArray, checkpoint: Checkpoint) -> dict[str, Any]:
        from threadpoolctl import threadpool_limits

        corpus = self.learns_from(whole)
        signs = self._signs(corpus)
        etas, (_, n_linked, n_labelled) = self._fixed_etas(signs.shape[1]), self._stages()
        sampler = self._sampler(corpus.counts, self.network(corpus))
        link_tags = frequent_tags(corpus, self.n_tags) if self.linked else []
        evidence = Evidence.of(whole, link_tags)
        n_chains = len(self._omegas()) + min(len(self._omegas()) - 1, signs.shape[1]) * (not self.transductive)
        work = n_chains * n_linked + signs.shape[1] * (SLDA_SWEEPS + n_labelled)
        with threadpool_limits(1), counter("Training categories", work) as advance:
            omegas, warm = self._cross_validate(corpus, sampler, start, signs, Stage(advance, checkpoint, "folds"))
            left = sorted(set(omegas) - set(warm))
            warm |= self._label_free(sampler, start, left, Stage(advance, checkpoint, "links"))

            def category(i: int) -> dict[str, Any]:
                own = self._fit_category(sampler, start, warm[omegas[i]], signs[:, i], omegas[i], etas[i], advance)
                zbar = own.pop("zbar")
                own |= evidence.learn(zbar, signs[:, i])
                return own | {"margins": evidence.margins(zbar, own["eta_"], own["readout_"], own["offsets_"])}

            done = {i: own for i in range(signs.shape[1]) if (own := checkpoint.stages.get(f"category {i}"))}
            wanted = [i for i in range(signs.shape[1]) if i not in done]
            advance(len(done) * (SLDA_SWEEPS + n_labelled))
            for own, i in zip(spread(category, wanted, self.n_jobs), wanted, strict=True):
                done[i] = own
                checkpoint.offer(f"category {i}", own.copy, finished=True)
        each = [done[i] for i in sorted(done)]
        fitted: dict[str, Any] = {name: np.array([own[name] for own in each]) for name in each[0]}
        exclusive = signs.shape[1] > 1 and bool(((signs[signs[:, 0] != 0] > 0).sum(1) == 1).all())
        best, paper = (to_probabilities(margins.T, exclusive) for margins in fitted.pop("margins").swapaxes(0, 1))
        if self.transductive:
            fitted |= {"transduction_": best, "paper_transduction_": paper}
        if not (self.transductive and self.linked):
            del fitted["image_topic_counts_"]
        fitted |= {"log_joint_": fitted["log_joint_"].mean(keepdims=True), "omega_": np.array(omegas)}
        fitted |= {"categories_": corpus.categories, "exclusive_": exclusive}
        return fitted | {"links_": sampler.links, "link_tags_": link_tags}

    def _new_links(self, corpus: Corpus) -> NDArray:
        return self._own_network(corpus)

    def predict_proba(self, X: Any, readout: str = "best") -> NDArray:
        """Images x `categories_`. Rows sum to 1 if every labelled training image had exactly one category.

        The default read-out is a logistic regression on root topic shares, root word shares and, if the model has
        links, tags. `readout="paper"` is Eq. 1, on the topic shares alone. The images' labels are never read.
        """
        check_choice("readout", readout, READOUTS)
        corpus = self._unseen(X)
        links, evidence = self._new_links(corpus), Evidence.of(corpus, self.link_tags_)
        frozen = getattr(self, "image_topic_counts_", [None] * len(self.categories_))

        def category(i: int) -> NDArray:
            zbar = self._infer(corpus, links, self.components_[i], self.omega_[i], advance, frozen[i])
            return evidence.margins(zbar, self.eta_[i], self.readout_[i], self.offsets_[i])[READOUTS.index(readout)]

        with counter("Recognising", len(self.categories_) * INFERENCE_SWEEPS) as advance:
            margins = np.column_stack(list(spread(category, range(len(self.categories_)), self.n_jobs)))
        return to_probabilities(margins, self.exclusive_)

    def decide(self, probabilities: NDArray) -> NDArray:
        """The likeliest category if they exclude each other; else all that are more likely than not."""
        return (
            np.eye(probabilities.shape[1], dtype=bool)[probabilities.argmax(1)]
            if self.exclusive_
            else probabilities > 0.5
        )

    def predict(self, X: Any, readout: str = "best") -> list[list[str]]:
        """Each image's categories, in the form of `Corpus.labels`."""
        chosen = self.decide(self.predict_proba(X, readout))
        return [[self.categories_[i] for i in np.flatnonzero(own)] for own in chosen]

    def recognize(self, X: Any = None, readout: str = "best") -> "DataFrame":
        """Columns `image`, `category` and `probability`; without `X`, for the unlabelled training images."""
        check_choice("readout", readout, READOUTS)
        if X is not None:
            names, probabilities = self._unseen(X).names, self.predict_proba(X, readout)
        else:
            rows = [i for i, own in enumerate(self.corpus.labels) if own is None]
            if not rows or not self.transductive:
                why = "has no unlabelled training images" if self.transductive else "learns from labelled images alone"
                raise InputError(f"This model {why}. Give the photos to recognise.")
            names = [self.corpus.names[i] for i in rows]
            probabilities = (self.transduction_ if readout == "best" else self.paper_transduction_)[rows]
        order = np.argsort(-probabilities, axis=1, kind="stable")
        return frame(
            image=[name for name in names for _ in self.categories_],
            category=[self.categories_[i] for i in order.flat],
            probability=np.take_along_axis(probabilities, order, 1).ravel(),
        )


@dataclass(eq=False)
class SLDA(Recogniser):
    """Supervised LDA with logistic labels: `SSRTM` without links, and so without tags."""

    name = "slda"
    linked = False


@dataclass(eq=False)
class SRTM(Recogniser):
    """The supervised relational topic model: `SSRTM` trained on labelled images only. New images link to each other."""

    omega: float | str = "cv"
    n_links: int = 30
    n_tags: int = 457

    name = "srtm"
    transductive = False


@dataclass(eq=False)
class SSRTM(SRTM):
    """The semi-supervised relational topic model (Niu, Hua, Gao and Tian).

    Args:
        alpha, beta: the symmetric priors on an image's topics and on a topic's words.
        eta: the labels' weights, to hold them fixed. None learns them, with the prior Normal(0, `eta_scale`).
        omega: the weight of the links. "cv" chooses it for each category by 5-fold cross-validation.
        n_links, n_tags: if the corpus has no links, each image picks this many, from this many of the commonest tags.
        learn_priors: re-estimate alpha and beta during LDA's sweeps. `settings_` has the values reached.
        n_sweeps: 60% are LDA's, to start; then 30% with links and 10% with labels too, all exact.

    Attributes:
        categories_, omega_, eta_, components_: one entry for each category.
        transduction_: training images x categories: probabilities, unlabelled images included.
        log_joint_: the final collapsed log joint per visual word, averaged over the categories.

    >>> labels = [["sea"], ["land"], None, None] * 5
    >>> corpus = Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 10, tags=[["blue"], ["green"]] * 10, labels=labels)
    >>> SSRTM(n_topics=2, omega=1).fit(corpus).recognize().category[:4].tolist()
    ['sea', 'land', 'land', 'sea']
    """

    name = "ssrtm"
    transductive = True

    def _new_links(self, corpus: Corpus) -> NDArray:
        """New images choose among themselves and the training images, which are numbered after them."""
        if corpus.links is not None:
            return corpus.links
        tags = sparse.vstack([self._link_tags(own, self.link_tags_) for own in (corpus, self.corpus)], "csr")
        return self._tag_links(tags, len(corpus))
