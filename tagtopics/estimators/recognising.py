"""The methods of the models that recognise categories: ss-RTM, s-RTM and sLDA."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..archive import Content, compact
from ..corpus import Corpus, as_corpus
from ..errors import InputError, check_choice, suggestion
from ..fields import Table
from ..parallel import spread
from ..progress import counter
from ..readouts.categories import Classifier, Regressions, TopicsAlone
from ..readouts.evidence import Evidence
from ..readouts.label_sets import Verdicts
from ..readouts.table import READOUTS, Columns, frame
from ..spelling import fold
from .categories import CategoryTrainer, Stages
from .engine import Engine
from .intervals import Question, joined
from .linked import INFERENCE_SWEEPS, Relational, Run, TopicSet, infer_zbar, lda_start, steady_sweeps
from .network import NO_LINKS, Linker
from .summary import link_facts
from .targets import Target, read_labels
from .training import Job

if TYPE_CHECKING:
    from pandas import DataFrame
    from sklearn.utils import Tags

QUICK_SWEEPS = 20  # for new images by the default read-out, which leans on their words and tags too


class Recognises(ABC):
    """Learns each category against the others, and gives images their probabilities of being in each.

    `fit(X, y)` takes the labels from `y` in place of the corpus's own, and `predict` then answers in the same form:

    - a list of category names an image, as in `Corpus.labels`;
    - one class an image, strings or numbers. None and NaN are unlabelled, and so is -1 unless it is one of two classes;
    - a table of 0 and 1, with a column a category. A row of NaN or -1 is unlabelled.

    Attributes:
        categories_, classes_: the categories' names; and the same as an array of `y`'s own values.
        omega_, eta_, components_: for each category: the weight of the links, the label's weight on each topic, and
            topics x words. The categories share their omega and topics, except in models saved by earlier versions.
        zbar_: training images x topics: the shares that the default read-out uses, from a chain that saw no label.
        links_: the training images' links, as rows of i, j and sign.
        transduction_: training images x categories: probabilities, the unlabelled images' among them. Not for s-RTM.
        chosen_, paper_chosen_: training images x categories: those that each read-out gives. Not for s-RTM.
        log_joint_: the final log probability of the data and topics per visual word.
    """

    transductive: ClassVar[bool] = True  # whether it learns from unlabelled images too
    prior_names: ClassVar[tuple[str, ...]] = "alpha", "beta", "eta_scale"

    n_topics: int
    n_sweeps: int
    n_warmup: int | None
    alpha: float
    beta: float
    eta: ArrayLike | None
    eta_scale: float

    settings_: dict[str, Any]
    categories_: list[str]
    omega_: NDArray
    eta_: NDArray
    components_: NDArray
    links_: NDArray
    link_tags_: list[str]
    image_topic_counts_: NDArray
    transduction_: NDArray
    paper_transduction_: NDArray
    chosen_: NDArray
    paper_chosen_: NDArray
    classes_: NDArray
    label_form_: str
    zbar_: NDArray
    classifier: Classifier
    label_free_topics: TopicSet | None  # None in a model that was saved with a chain for each category

    if TYPE_CHECKING:  # `Estimator` has these

        @property
        def engine(self) -> Engine: ...

        @property
        def corpus(self) -> Corpus: ...

        def _unseen(self, X: Corpus | Table) -> Corpus: ...

    @property
    @abstractmethod
    def linker(self) -> Linker | None:
        """What links the images; None for sLDA."""

    @abstractmethod
    def _omegas(self) -> tuple[float, ...]:
        """The weights of the links to choose from."""

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(sparse=True, positive_only=True, categorical=True)
        # A Corpus brings its own labels, so y is not required. Counts of words are not any features, hence poor_score.
        target, classifier = TargetTags(required=False), ClassifierTags(poor_score=True, multi_label=True)
        return Tags("classifier", target, classifier_tags=classifier, input_tags=inputs)

    # Training

    def _training_corpus(self, X: Corpus | Table, y: Table) -> Corpus:
        corpus = as_corpus(X)
        if y is None:
            self._next_target = Target.of_names(corpus.categories)
            return corpus
        labels, self._next_target = read_labels(y, len(corpus))
        return corpus.replace(labels=labels)

    def _label_free(self, corpus: Corpus) -> Relational:
        """s-RTM learns from the labelled images alone. The others keep their rows, with no words."""
        if not self.transductive:
            labelled = np.array([names is not None for names in corpus.labels])
            corpus = corpus.replace(counts=corpus.counts * labelled[:, None])
        links = self.linker.within(corpus) if self.linker else NO_LINKS
        return Relational(corpus, self.n_topics, self.alpha, self.beta, links, eta_scale=self.eta_scale)

    def _fixed_etas(self, n_categories: int) -> NDArray | None:
        if self.eta is None:
            return None
        try:
            return np.broadcast_to(np.asarray_chkfinite(self.eta, float), (n_categories, self.n_topics))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"eta must be {self.n_topics} finite numbers, or a row of them for each category."
            ) from error

    def _trainer(self, label_free: Relational, signs: NDArray, job: Job) -> CategoryTrainer:
        label_free, start = lda_start(label_free, job, Stages.of(job).start)
        fold_linker = None if self.transductive else self.linker
        return CategoryTrainer(label_free, start, signs, self._omegas(), fold_linker, job)

    def _define(self, corpus: Corpus) -> Relational:
        if len(names := corpus.categories) > 1:
            raise InputError(f"Say which category to sample for: category= one of {', '.join(names)}.")
        return self._define_category(corpus, names[0] if names else "")

    def _define_category(self, corpus: Corpus, category: str) -> Relational:
        if (names := corpus.categories) and fold(category) not in map(fold, names):
            raise InputError(f"No image is in the category {category!r}.{suggestion(category, names)}")
        label_free, signs, (omega, *others) = self._label_free(corpus), corpus.label_signs([category]), self._omegas()
        etas = self._fixed_etas(1)
        if others:
            plan = self.engine.training_plan(label_free.corpus, self.n_topics)
            job = Job(self.engine, plan, self.n_sweeps, self.n_warmup)
            trainer = self._trainer(label_free, signs, job)
            with counter("Choosing omega", Stages.of(job).linked) as advance:
                omega, _ = trainer.choose_omega(advance)
        return replace(label_free, signs=signs[:, 0], omega=omega, eta=None if etas is None else etas[0])

    def _learn(self, corpus: Corpus, job: Job) -> dict[str, Any]:
        target = self._next_target
        signs = _training_signs(corpus, target.categories)
        etas, label_free = self._fixed_etas(signs.shape[1]), self._label_free(corpus)
        link_tags = self.linker.vocabulary(label_free.corpus) if self.linker else []
        trainer = self._trainer(label_free, signs, job)
        chains = trainer.train(etas)

        zbar, paper_zbar = chains.label_free.zbar.astype(np.float32), chains.labelled.zbar
        evidence = Evidence.of(corpus, zbar, link_tags, use_links=chains.label_free_omega > 0)
        regressions = Regressions.fit(evidence, signs, job.engine.n_jobs)
        classifier = Classifier(regressions, TopicsAlone.fit(chains.etas, paper_zbar, signs))
        fitted: dict[str, Any] = {}
        if self.transductive:
            fitted["transduction_"], fitted["chosen_"] = regressions.verdicts([evidence])
            fitted["paper_transduction_"], fitted["paper_chosen_"] = classifier.paper.verdicts([paper_zbar])

        def topic_set(run: Run, omega: float) -> TopicSet:
            components = trainer.label_free.estimates(run.mean, {})["components_"].astype(np.float32)
            frozen = compact(run.last["image_topic_counts"]) if self._links_to_training_images else None
            return TopicSet(components, omega, frozen)

        def for_each_category(shared: NDArray) -> NDArray:
            return np.broadcast_to(shared, (signs.shape[1], *shared.shape))

        labelled = topic_set(chains.labelled, chains.omega)
        if labelled.frozen is not None:
            fitted["image_topic_counts_"] = labelled.frozen[None]
        return fitted | {
            "omega_": np.full(signs.shape[1], chains.omega),
            "eta_": chains.etas,
            "components_": for_each_category(labelled.components),
            "zbar_": zbar,
            "log_joint_": np.array([chains.log_joint]),
            "late_rise_": replace(trainer.label_free, omega=chains.label_free_omega).late_rise(chains.label_free),
            "priors_": {"alpha": trainer.label_free.alpha, "beta_visual": trainer.label_free.beta},
            "categories_": target.categories,
            "classes_": target.classes,
            "label_form_": target.form,
            "links_": trainer.sampler.links,
            "link_tags_": link_tags,
            "classifier": classifier,
            "label_free_topics": topic_set(chains.label_free, chains.label_free_omega),
        }

    def _read_out_content(self) -> Content:
        topics = self.label_free_topics
        return {"classifier": self.classifier.content(), "label_free_topics": topics and topics._asdict()}

    def _restore_read_outs(self, content: Content) -> None:
        self.classifier = Classifier.from_content(content["classifier"], self.eta_)
        topics = content.get("label_free_topics")
        self.label_free_topics = TopicSet(**topics) if topics else None

    def _components(self, category: str | None) -> NDArray:
        names = self.categories_
        if category is None and len(names) > 1 and self.label_free_topics is None:
            raise InputError(f"Each category has topics of its own. Give category= one of {', '.join(names)}.")
        if category is not None and fold(category) not in map(fold, names):
            raise InputError(f"There is no category {category!r}.{suggestion(category, names)}")
        return self.components_[0 if category is None else list(map(fold, names)).index(fold(category))]

    def _question(self, training: Corpus, new: Corpus | None) -> Question:
        if new is None and not self.transductive and None in training.labels:
            raise InputError("This model learns from labelled images alone. Give the photos to recognise.")
        corpus, links = self._label_free(training.replace(links=self.links_)).corpus, self.links_
        signs, names = training.label_signs(self.categories_), training.names
        if new is not None:  # they come first, unlabelled
            corpus, signs, names = joined(new, corpus), np.pad(signs, ((len(new), 0), (0, 0))), new.names
            links = np.vstack([self._new_links(new), links + np.array([len(new), len(new), 0])])
        alpha, beta, scale = (self.settings_[name] for name in self.prior_names)
        etas = [None] * len(signs.T) if (fixed := self._fixed_etas(len(signs.T))) is None else list(fixed)
        definitions = [
            Relational(corpus, self.components_.shape[1], alpha, beta, links, omega, column, eta, scale)
            for omega, column, eta in zip(self.omega_, signs.T, etas, strict=True)
        ]
        return Question(definitions, names, "category", self.categories_)

    def _facts(self) -> list[str]:
        return link_facts(self.links_)

    def _table(self, top: int) -> Columns:
        signs = self.corpus.label_signs(self.categories_)
        table: Columns = {"category": self.categories_}
        table |= {name: (signs == sign).sum(0) for name, sign in (("in it", 1), ("not in it", -1), ("unlabelled", 0))}
        return table | ({"omega": self.omega_} if self.linker else {})

    # Answers

    @property
    def _links_to_training_images(self) -> bool:
        return self.transductive and self.linker is not None

    def _new_links(self, corpus: Corpus) -> NDArray:
        if not self.linker:
            return NO_LINKS
        if self.transductive:
            return self.linker.reaching(corpus, self.corpus, self.link_tags_)
        return self.linker.within(corpus, self.link_tags_)

    def predict_proba(self, X: Corpus | Table, readout: str = "best") -> NDArray:
        """Each new image's probability of being in each category.

        Args:
            X: a `Corpus`, or a table of counts. Its labels are never read.
            readout: by default a logistic regression on the image's topic shares, its word shares, its tags if the
                model has links, and its place on the training images' main axes.
                "paper" is the model's own label probability, from the topic shares alone (Eq. 1).

        Returns:
            Images x `categories_`. The default's are calibrated on held-out training images. Rows sum to 1 if every
            labelled training image had exactly one category, and nearly so if nearly all did.

        >>> corpus = tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, labels=[["sea"], ["land"]] * 5)
        >>> tt.SLDA(2, n_sweeps=20).fit(corpus).predict_proba([[5, 5, 0, 0]]).round()
        array([[0., 1.]])
        """
        return self.verdicts(X, readout).probabilities

    def verdicts(self, X: Corpus | Table, readout: str = "best") -> Verdicts:
        """`predict_proba`, and beside it a table of the categories that `predict` gives, from one run of the sampler.

        >>> corpus = tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, labels=[["sea"], ["land"]] * 5)
        >>> tt.SLDA(2, n_sweeps=20).fit(corpus).verdicts([[5, 5, 0, 0]]).chosen.tolist()
        [[False, True]]
        """
        check_choice("readout", readout, READOUTS)
        corpus = self._unseen(X)
        new = Relational(corpus, self.components_.shape[1], self.settings_["alpha"], 1, self._new_links(corpus))

        topic_sets, n_sweeps = self._topic_sets(readout)
        with counter("Recognising", len(topic_sets) * n_sweeps) as advance:
            infer = partial(infer_zbar, new, engine=self.engine, n_sweeps=n_sweeps, advance=advance)
            zbars = list(spread(infer, topic_sets, self.engine.n_jobs))
        if readout == "paper":
            return self.classifier.paper.verdicts(zbars)
        evidence = Evidence.of(corpus, zbars[0], self.link_tags_)
        return self.classifier.best.verdicts([evidence.with_topics(zbar) for zbar in zbars])

    def _topic_sets(self, readout: str) -> tuple[list[TopicSet], int]:
        """The topics that a read-out was learned on, one set or one for each category, and the sweeps that it needs."""
        if readout == "best" and self.label_free_topics:
            return [self.label_free_topics], max(QUICK_SWEEPS, 2 * steady_sweeps(self.corpus, INFERENCE_SWEEPS))
        chains = range(1 if self.label_free_topics else len(self.categories_))
        frozen = [self.image_topic_counts_[i] if self._links_to_training_images else None for i in chains]
        return [TopicSet(self.components_[i], self.omega_[i], frozen[i]) for i in chains], INFERENCE_SWEEPS

    def predict(self, X: Corpus | Table, readout: str = "best") -> list[list[str]] | NDArray:
        """Each new image's categories, in the form of the `y` that `fit` had, or else of `Corpus.labels`.

        An image gets those that are more likely than not, or for a rare category likely enough for the best F1. If
        there is none it gets its likeliest, unless being in no category is likelier still.

        Args:
            X, readout: as for `predict_proba`.

        >>> corpus = tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, labels=[["sea"], ["land"]] * 5)
        >>> tt.SLDA(2, n_sweeps=20).fit(corpus).predict([[5, 5, 0, 0]])
        [['sea']]
        """
        verdicts = self.verdicts(X, readout)
        return Target(self.label_form_, self.categories_, self.classes_).predictions(*verdicts)

    def score(self, X: Corpus | Table, y: Table = None) -> float:
        """The share of the labelled images whose categories are all predicted rightly.

        Args:
            X: a `Corpus`, or a table of counts.
            y: the true labels, as for `fit`; by default the corpus's own.

        >>> model = tt.SLDA(2, n_sweeps=20).fit([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, ["sea", "land"] * 5)
        >>> model.score([[5, 5, 0, 0], [0, 0, 5, 5]], ["sea", "sea"])
        0.5
        """
        corpus = self._unseen(X)
        labels = corpus.labels if y is None else read_labels(y, len(corpus), "-1" in self.categories_)[0]
        given = ([self.categories_[i] for i in np.flatnonzero(marks)] for marks in self.verdicts(corpus).chosen)
        pairs = [(own, truth) for own, truth in zip(given, labels, strict=True) if truth is not None]
        if not pairs:
            raise InputError("None of these images is labelled, so there is nothing to score.")
        return float(np.mean([set(map(fold, own)) == set(map(fold, truth)) for own, truth in pairs]))

    def recognize(self, X: Corpus | Table = None, readout: str = "best") -> "DataFrame":
        """`predict_proba` as a table.

        Args:
            X: a `Corpus`, or a table of counts; by default the unlabelled training images.
            readout: as for `predict_proba`.

        Returns:
            Columns `image`, `category` and `probability`, with each image's likeliest category first.

        >>> corpus = tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, labels=[["sea"], ["land"]] * 4 + [None, None])
        >>> tt.SLDA(2, n_sweeps=20).fit(corpus).recognize().category.tolist()
        ['sea', 'land', 'land', 'sea']
        """
        check_choice("readout", readout, READOUTS)
        if X is not None:
            corpus = self._unseen(X)
            names, probabilities = corpus.names, self.predict_proba(corpus, readout)
        else:
            rows = [i for i, names in enumerate(self.corpus.labels) if names is None]
            if not rows or not self.transductive:
                why = "has no unlabelled training images" if self.transductive else "learns from labelled images alone"
                raise InputError(f"This model {why}. Give the photos to recognise.")
            names = [self.corpus.names[i] for i in rows]
            probabilities = (self.transduction_ if readout == "best" else self.paper_transduction_)[rows]
        order = np.argsort(-probabilities, axis=1, kind="stable")
        return frame(
            {
                "image": [name for name in names for _ in self.categories_],
                "category": [self.categories_[i] for i in order.flat],
                "probability": np.take_along_axis(probabilities, order, 1).ravel(),
            }
        )


def _training_signs(corpus: Corpus, categories: list[str]) -> NDArray:
    """Images x categories, once each category is known to have examples on both sides."""
    if not corpus.categories:
        raise InputError("No image has a category. Give labels, or for a folder use --folder-labels.")
    signs = corpus.label_signs(categories) * (corpus.lengths > 0)[:, None]
    for category, column in zip(categories, signs.T, strict=True):
        if not (column > 0).any():
            raise InputError(f"The category {category!r} has no positive example with visual words.")
        if not (column < 0).any():
            raise InputError(
                f"The category {category!r} has no negative example. An empty label means unlabelled; "
                "mark some images as in no category, with - in a table or [] in Python."
            )
    return signs
