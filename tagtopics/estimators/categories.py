"""Training a recogniser: one chain, which takes in the words, then the links, and then every category's labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..models.likelihood import label_log_joint, proportions
from ..parallel import spread
from ..progress import Advance, counter
from ..readouts import labels
from .linked import Relational, Run, mean_length, run_sweeps, steady_sweeps
from .network import Linker
from .training import Job, Stage

if TYPE_CHECKING:
    from ..samplers.rtm import Sampler

SLDA_SWEEPS = 2  # that give eta its start


class Stages(NamedTuple):
    """How many sweeps are LDA's; then have the links too; and then the labels too. All but LDA's are exact."""

    start: int
    linked: int
    labelled: int

    @classmethod
    def of(cls, job: Job) -> "Stages":
        if job.n_warmup is None:
            start, labelled = job.n_sweeps * 3 // 5, max(job.n_sweeps // 10, 1)
        else:
            start, labelled = job.n_warmup * 2 // 3, job.n_sweeps - job.n_warmup
        return cls(start, max(job.n_sweeps - start - labelled, 1), labelled)


class Chains(NamedTuple):
    """What training leaves: a run without labels for the default read-out, and one with them for the paper's."""

    label_free: Run
    label_free_omega: float
    labelled: Run
    omega: float
    etas: NDArray  # categories x topics
    log_joint: float  # of the labelled run's last state, per word


@dataclass
class CategoryTrainer:
    """The stages that follow LDA's.

    Attributes:
        label_free: the model with its links, but no labels yet.
        start: each word's topic after LDA's sweeps.
        signs: images x categories.
        omegas: the weights of the links to choose from, in rising order.
        fold_linker: if new images will link only to each other, so do the folds that choose omega.
    """

    label_free: Relational
    start: NDArray
    signs: NDArray
    omegas: tuple[float, ...]
    fold_linker: Linker | None
    job: Job

    @cached_property
    def sampler(self) -> "Sampler":
        return self.label_free.sampler(self.job.plan)

    def _ladder(self, sampler: "Sampler", omegas: Sequence[float], name: str, advance: Advance) -> dict[float, Run]:
        """The sweeps with links, shared among the omegas. Each goes on from where the one below it ended."""
        n_sweeps, topics, runs = max(Stages.of(self.job).linked // len(omegas), 1), self.start, {}
        for rung, omega in enumerate(omegas):
            linked, rng = sampler.given(omega=omega), self.job.engine.rng(14, rung)
            stage = Stage(advance, self.job.checkpoint, f"{name}, rung {rung}")
            runs[omega] = run_sweeps(linked, partial(linked.init, rng, topics), rng, n_sweeps, stage)
            topics = runs[omega].last["word_topics"]
        return runs

    @property
    def _has_a_choice(self) -> bool:
        return len(self.omegas) > 1 and len(self.sampler.links) > 0

    def choose_omega(self, advance: Advance) -> tuple[float, dict[float, Run]]:
        """The omega whose topics predict held-out labels best; and those of its runs that had the whole network."""
        corpus, sampler = self.label_free.corpus, self.sampler
        if not self._has_a_choice:
            return self.omegas[0], {}
        order = self.job.engine.rng(15).permutation(len(corpus))
        folds = np.argsort(order) % labels.N_FOLDS
        if self.fold_linker:
            links = self.fold_linker.within_folds(corpus, folds)
            sampler = replace(self.label_free, links=links).sampler(self.job.plan)
        runs = self._ladder(sampler, self.omegas, "folds", advance)
        used = [labels.fold_signs(signs * (corpus.lengths > 0), folds, order) for signs in self.signs.T]
        zbars = {omega: run.zbar for omega, run in runs.items()}
        best = labels.choose_omega(zbars, used, folds, self.job.engine.n_jobs)
        return best, {} if self.fold_linker else runs

    def _label_free_omega(self, omegas: list[float]) -> float:
        """Which of these the default read-out takes. A few labels cannot choose well, so none is consulted.

        Links from tags should weigh about as much as an image's words. A corpus's own links weigh least, as that
        read-out averages over them itself.
        """
        corpus = self.label_free.corpus
        if len(omegas) == 1 or corpus.links is not None:
            return omegas[0]
        return min(omegas, key=lambda omega: abs(np.log(omega / mean_length(corpus))))

    @property
    def _steadying_sweeps(self) -> int:
        """How many more the default read-out's run needs, as a few sweeps of a short document give noisy shares."""
        needed = steady_sweeps(self.label_free.corpus, most=self.job.n_sweeps)
        return needed if needed > Stages.of(self.job).linked // len(self.omegas) else 0

    def _steadied(self, run: Run, omega: float, advance: Advance) -> Run:
        if not self._steadying_sweeps:
            return run
        linked, stage = self.sampler.given(omega=omega), Stage(advance, self.job.checkpoint, "steadying")
        start = partial(linked.state, run.last["word_topics"])
        return run_sweeps(linked, start, self.job.engine.rng(18), self._steadying_sweeps, stage)

    def _fit_etas(self, zbar: NDArray) -> NDArray:
        fit = partial(labels.fit_eta, zbar, scale=self.label_free.eta_scale)
        return np.array(list(spread(fit, self.signs.T, self.job.engine.n_jobs)))

    def _with_labels(self, warm: Run, omega: float, refit: Callable[[NDArray], NDArray], advance: Advance) -> Run:
        """The paper's Tables 1 and 2: eta from sLDA, and then Gibbs sweeps and logistic regression in turn."""
        job, is_single = self.job, self.signs.shape[1] == 1
        signs = self.signs[:, 0] if is_single else self.signs

        def eta(zbar: NDArray) -> NDArray:
            return refit(zbar)[0] if is_single else refit(zbar)

        slda, stage = self.sampler.given(signs, 0, eta(warm.zbar)), Stage(advance, job.checkpoint, "sLDA")
        first = run_sweeps(slda, partial(slda.state, self.start), job.engine.rng(16), SLDA_SWEEPS, stage)
        full, stage = self.sampler.given(signs, omega, eta(first.zbar)), Stage(advance, job.checkpoint, "labels")
        start = partial(full.state, warm.last["word_topics"])
        return run_sweeps(full, start, job.engine.rng(17), Stages.of(job).labelled, stage, eta, job.callback)

    def _log_joint(self, run: Run, omega: float, etas_are_learned: bool) -> float:
        """Per word: that of the model without labels, and each category's term."""
        model, zbar = replace(self.label_free, omega=omega), proportions(run.last["image_topic_counts"])
        etas, scale = np.atleast_2d(run.last["eta"]).astype(float), model.eta_scale if etas_are_learned else None
        by_labels = sum(label_log_joint(zbar, eta, signs, scale) for eta, signs in zip(etas, self.signs.T, strict=True))
        return model.log_joint_per_word(run.last | {"eta": etas[0]}) + float(by_labels / model.corpus.lengths.sum())

    def train(self, fixed_etas: NDArray | None) -> Chains:
        """Run the stages. Etas that are given, categories x topics, are held fixed."""
        from threadpoolctl import threadpool_limits

        def refit(zbar: NDArray) -> NDArray:
            return self._fit_etas(zbar) if fixed_etas is None else fixed_etas

        stages, n_ladders = Stages.of(self.job), 2 if self.fold_linker and self._has_a_choice else 1
        work = n_ladders * stages.linked + self._steadying_sweeps + SLDA_SWEEPS + stages.labelled
        with threadpool_limits(1), counter("Training categories", work) as advance:
            omega, runs = self.choose_omega(advance)
            runs = runs or self._ladder(self.sampler, [omega], "links", advance)
            own_omega = self._label_free_omega(list(runs))
            label_free = self._steadied(runs[own_omega], own_omega, advance)
            labelled = self._with_labels(runs[omega], omega, refit, advance)
            etas = refit(labelled.zbar)
        log_joint = self._log_joint(labelled, omega, fixed_etas is None)
        return Chains(label_free, own_omega, labelled, omega, etas, log_joint)
