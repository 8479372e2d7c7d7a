"""What every estimator shares: settings and their checks, and the outlines of `fit` and `save`.

It keeps scikit-learn's conventions without importing it, so that a saved model opens quickly.
"""

import logging
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from .. import archive
from ..codebook import Codebook
from ..corpus import Corpus, as_corpus
from ..errors import InputError, check_choice, check_number
from ..fields import Table
from . import sharing
from .checkpoint import Checkpoint
from .definition import Definition, Draw, Fitted, Settings
from .engine import CPU_DRIVERS, Engine
from .levelling import verdict
from .reading import ReadsTopics
from .studying import Studies
from .summary import Columns, Summary
from .training import Job

if TYPE_CHECKING:
    from sklearn.utils import Tags

    from ..samplers.engine.chain import Sampler
    from ..samplers.engine.plan import Plan

MAX_TOPICS = 4000
MAX_CELLS = 1 << 29  # in a table of topics x words, tags or images
PRIOR_RANGE = 1e-8, 1e8  # products of three stay well inside float32


@dataclass(eq=False)
class Estimator(ReadsTopics, Studies):
    """The settings and methods that all the models have.

    Args:
        n_topics: how many topics to find.
        n_sweeps: passes of the sampler over the corpus.
        n_warmup: how many of those are warm-up, which may be approximate and does not count towards the result.
            None leaves a share that suits the model. All later sweeps are exact.
        learn_priors: re-estimate the symmetric priors during the warm-up, starting from those given.
        driver: "batched" is the fast sampler on the CPU's threads, and "plain" the token-by-token one, for teaching.
            CTMB, CorrLDA and LDA also take "wide", for a GPU, and "sharded", for all of JAX's devices and processes.
            "auto" is "batched". A `samplers.Plan` fixes every detail.
        n_jobs: threads; -1 is every core. A fit is reproducible for a given number of them.
        random_state: the seed, or None for a fresh one each time.

    Attributes:
        corpus_: the training images.
        settings_: the settings of the fit, with any learned priors.
        components_: topics x visual words: each topic's distribution.
        log_joint_: the log probability of the data and the tokens' topics, per visual word. The last entry is the
            final state's.
        late_rise_: 0 if training levelled off; else how much that still rose near the end. None if it is not known.
    """

    n_topics: int = 130
    _: KW_ONLY
    n_sweeps: int = 200
    n_warmup: int | None = None
    learn_priors: bool = False
    driver: "str | Plan" = "auto"
    n_jobs: int | None = -1
    random_state: int | None = 0

    late_rise_: ClassVar[float | None] = None  # until a fit sets it
    name: ClassVar[str]  # in saved files, and on the command line
    drivers: ClassVar[tuple[str, ...]] = CPU_DRIVERS
    prior_names: ClassVar[tuple[str, ...]] = ()  # the settings that are positive numbers

    # Settings

    def get_params(self, deep: bool = True) -> Settings:
        """The settings by name, as in scikit-learn. `deep` has no effect, as no setting is an estimator.

        >>> tt.LDA(5).get_params()["n_topics"]
        5
        """
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: object) -> Self:
        """Change some settings, and return the model. They are checked by the next `fit` or `sample`.

        >>> tt.LDA().set_params(n_topics=5).n_topics
        5
        """
        for name, value in params.items():
            check_choice("A setting", name, self.get_params())
            setattr(self, name, value)
        return self

    def check_settings(self) -> None:
        """Raise now the `InputError` that `fit` would raise for a bad setting.

        >>> tt.LDA(n_topics=5).check_settings()
        """
        check_number("n_topics", self.n_topics, 1, MAX_TOPICS, whole=True)
        check_number("n_sweeps", self.n_sweeps, 1, 10**7, whole=True)
        if self.n_warmup is not None:
            check_number("n_warmup", self.n_warmup, 0, self.n_sweeps - 1, whole=True)
        if not isinstance(self.learn_priors, bool | np.bool_):
            raise InputError(f"learn_priors must be True or False, not {self.learn_priors!r}.")
        for name in self.prior_names:
            check_number(name, getattr(self, name), *PRIOR_RANGE)
        self.engine.check()
        self._check_own_settings()

    @property
    def engine(self) -> Engine:
        """The settings that say how chains are run."""
        return Engine(self.driver, self.n_jobs, self.random_state, self.drivers)

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        inputs = InputTags(sparse=True, positive_only=True, categorical=True)
        return Tags(None, TargetTags(required=False), TransformerTags(), input_tags=inputs)

    # The model of a corpus

    def define(self, X: Corpus | Table, category: str | None = None) -> Definition:
        """This model of a corpus, as one value that holds both its NumPyro specification and its sampler.

        Args:
            X: a `Corpus`, or a table of counts.
            category: for a model that recognises, the category to model. It is not needed if there is one.

        Returns:
            A `Definition`. Its `function` is the NumPyro model, and its `arguments` are what to call that with.

        >>> definition = tt.LDA(2).define([[2, 1], [0, 3]])
        >>> definition.function.__name__, definition.arguments["words"].tolist()
        ('lda', [0, 0, 1, 1, 1, 1])
        """
        corpus = self._checked(as_corpus(X))
        return self._define(corpus) if category is None else self._define_category(corpus, category)

    def sampler(self, X: Corpus | Table, plan: "Plan | None" = None, category: str | None = None) -> "Sampler":
        """The sampler that `fit` and `sample` run. `samplers.collapsed_gibbs` makes it a pair of pure functions.

        Args:
            X, category: as for `define`.
            plan: how to run it; by default on one thread of `driver`.

        >>> tt.LDA(2).sampler([[2, 1], [0, 3]]).n_topics
        2
        """
        definition = self.define(X, category)
        return definition.sampler(plan or self.engine.plan())

    def fit(
        self,
        X: Corpus | Table,
        y: Table = None,
        checkpoint: archive.PathLike | None = None,
        callback: Callable[[Draw], None] | None = None,
    ) -> Self:
        """Learn from a corpus, and return the model.

        Args:
            X: a `Corpus`, or a table of counts. With `driver="sharded"` in several processes, this one's share.
            y: for a model that recognises, the labels, in place of the corpus's own. Other models ignore it.
            checkpoint: a file for the fit's progress. A fit that finds it goes on from it. `save` removes it.
            callback: called after each sweep that follows the warm-up, with the counts and each token's topic.

        >>> tt.LDA(2, n_sweeps=20).fit([[9, 8, 0, 0], [0, 0, 7, 9]]).components_.shape
        (2, 4)
        """
        from ..samplers.processes import Team

        corpus = self._checked(self._training_corpus(X, y))
        if not corpus.lengths.any():
            raise InputError("No image has any visual words, so there is nothing to learn from.")
        plan = self.engine.training_plan(corpus, self._n_topics(corpus))
        gather, settings = Team(plan.devices).values, self._saved_settings() | {"model": self.name}
        corpus = sharing.agree(corpus, settings, bool(checkpoint), gather)
        layout = {"n_jobs": [plan.threads, plan.lanes, len(plan.devices)]}
        progress = Checkpoint(
            checkpoint, corpus, settings | layout, bool(checkpoint) and self._identity(corpus), gather=gather
        )
        job = Job(self.engine, plan, self.n_sweeps, self.n_warmup, self.learn_priors, progress, callback)
        self._replace_fit(corpus, self._learn(corpus, job))
        self._checkpoint = progress.finish()
        if self.late_rise_ is not None:
            logging.getLogger("tagtopics").info(verdict(self.late_rise_))
        return self

    # A fitted model

    @property
    def is_fitted(self) -> bool:
        """Whether `fit` has finished, or the model was loaded."""
        return "corpus_" in vars(self)

    @property
    def corpus(self) -> Corpus:
        """The images that the model was fitted to."""
        if not self.is_fitted:
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.corpus_

    @property
    def codebook(self) -> Codebook | None:
        """What the training images' visual words mean; None if they came as counts."""
        return self.corpus.codebook

    def _unseen(self, X: Corpus | Table) -> Corpus:
        return self.corpus.match_words(as_corpus(X), owner=type(self).__name__)

    def summary(self, top: int = 20) -> None:
        """Print the settings, the corpus, and the categories or the `top` largest topics.

        >>> tt.LDA(2, random_state=None).summary()  # doctest: +ELLIPSIS
        LDA(n_topics=2, ...
        Not fitted yet.
        """
        check_number("top", top, 1, 10**9, whole=True)
        print(self._summary(top).as_text())

    def _repr_html_(self) -> str:
        return self._summary(10).as_html()

    def _summary(self, top: int) -> Summary:
        if not self.is_fitted:
            return Summary(type(self).__name__, self._saved_settings(), ["Not fitted yet."], {})
        features = f", of {self.codebook.settings['name']} features" if self.codebook else ""
        facts = [self.corpus.description + features, *self._facts()]
        facts += [f"Log joint per visual word: {self.log_joint_[-1]:.3f}"]
        facts += [] if self.late_rise_ is None else [verdict(self.late_rise_)]
        return Summary(type(self).__name__, self.settings_, facts, self._table(top))

    def save(self, path: archive.PathLike, keep_checkpoint: bool = False) -> None:
        """Write the model, its codebook and its training corpus to one file, which `tagtopics.load` opens.

        Args:
            path: the file. An earlier one is replaced only once the new one is whole. It stores no code.
            keep_checkpoint: leave the checkpoint of `fit`, which is otherwise removed once the model is safe.

        >>> tt.LDA(2, n_sweeps=4).fit([[2, 1], [0, 3]]).save("model.npz")
        >>> tt.load("model.npz").n_topics
        2
        """
        content = {
            "model": self.name,
            "corpus": self.corpus.content(path),
            "params": self._saved_settings(),
            "fitted": {name: value for name, value in vars(self).items() if name.endswith("_") and name != "corpus_"},
            "read_outs": self._read_out_content(),
        }
        archive.write(path, "model", content)
        if not keep_checkpoint:
            self.discard_checkpoint()

    def discard_checkpoint(self) -> None:
        """Remove the checkpoint of the last `fit`, if it had one. `save` does this too.

        >>> tt.LDA(2, n_sweeps=4).fit([[2, 1], [0, 3]], checkpoint="run.checkpoint").discard_checkpoint()
        """
        for file in vars(self).pop("_checkpoint", ()):
            file.unlink(missing_ok=True)

    @classmethod
    def from_content(cls, content: archive.Content, corpus: Corpus, **code: object) -> Self:
        """The model that `save` wrote. `code` holds the settings that a file cannot. Use `tagtopics.load`."""
        model = cls(**cls._loaded_settings(content["params"], code))
        vars(model).update({name: value for name, value in content["fitted"].items() if name.endswith("_")})
        model.corpus_ = corpus
        model._restore_read_outs(content["read_outs"])
        return model

    def _checked(self, corpus: Corpus) -> Corpus:
        self.check_settings()
        rows, n_topics = max(len(corpus), corpus.n_words, len(corpus.tag_vocabulary)), self._n_topics(corpus)
        if rows * max(n_topics, 16) > MAX_CELLS:
            raise InputError(f"{n_topics} topics x {rows:,} images, words or tags is past the limit of {MAX_CELLS:,}.")
        return corpus

    def _replace_fit(self, corpus: Corpus, fitted: Fitted) -> None:
        """All at once, so that an interrupted fit leaves the earlier one whole."""
        for name in list(vars(self)):
            if name.endswith("_") or isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)
        learned = fitted["priors_"] | {"beta": fitted["priors_"]["beta_visual"]}
        self.settings_ = {name: learned.get(name, value) for name, value in self._saved_settings().items()}
        self.components_: NDArray
        self.log_joint_: NDArray
        vars(self).update(fitted, n_features_in_=corpus.n_words)
        self.corpus_: Corpus = corpus

    # What each model fills in. Only the first three must be.

    @abstractmethod
    def _define(self, corpus: Corpus) -> Definition:
        """The model of a checked corpus."""

    @abstractmethod
    def _learn(self, corpus: Corpus, job: Job) -> Fitted:
        """The fitted attributes, `priors_` among them."""

    @abstractmethod
    def _table(self, top: int) -> Columns:
        """The table in `summary`."""

    def _n_topics(self, corpus: Corpus) -> int:
        return self.n_topics

    def _facts(self) -> list[str]:
        return []

    def _define_category(self, corpus: Corpus, category: str) -> Definition:
        raise InputError(f"{type(self).__name__} has no labels, so it takes no category.")

    def _training_corpus(self, X: Corpus | Table, y: Table) -> Corpus:
        return as_corpus(X)

    def _check_own_settings(self) -> None:
        return

    def _identity(self, corpus: Corpus) -> object:
        """Whatever a fit depends on beyond its corpus and its saved settings, for a checkpoint to compare."""
        return None

    def _saved_settings(self) -> Settings:
        return self.get_params() | {"driver": self.driver if isinstance(self.driver, str) else "auto"}

    @classmethod
    def _loaded_settings(cls, saved: Settings, code: dict[str, object]) -> Settings:
        if code:
            raise InputError(f"this is a model of the kind {cls.name}, which takes no {' or '.join(code)}.")
        return saved

    def _read_out_content(self) -> archive.Content:
        return {}

    def _restore_read_outs(self, content: archive.Content) -> None:
        return
