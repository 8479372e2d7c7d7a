"""What the models that hold a collection share: how it is built, saved and summarised."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

from numpy.typing import NDArray

from ..archive import Content
from ..corpus import Corpus
from ..fields import Table
from ..readouts.collection import Collection
from ..readouts.tags import TopicTags
from .summary import Columns, largest_topics, word_table


class Collects:
    """Fills in `Estimator`'s and `Searches`'s outlines, from `theta_` and what the topics say of tags."""

    components_: NDArray
    theta_: NDArray
    tags_: list[str]
    n_trained_: int

    if TYPE_CHECKING:  # `Estimator` and `Searches` have these

        @property
        def corpus(self) -> Corpus: ...

        @cached_property
        def collection(self) -> Collection: ...

        def _theta(self, X: Corpus | Table, use_tags: bool = True, n_sweeps: int = ...) -> NDArray: ...

    @abstractmethod
    def _topic_tags(self) -> TopicTags: ...

    def _by_words(self, corpus: Corpus) -> NDArray:
        return self._theta(corpus, use_tags=False)

    def _collect(self) -> Collection:
        return Collection.learn(self.corpus, self.theta_, self.n_trained_, self._topic_tags(), self._by_words)

    def _read_out_content(self) -> Content:
        return {"collection": self.collection.content()}

    def _restore_read_outs(self, content: Content) -> None:
        if saved := content["collection"]:
            tags = self._topic_tags()
            self.collection = Collection.from_content(saved, self.corpus, self.theta_, tags, self._by_words)

    def _table(self, top: int) -> Columns:
        if not self.tags_:
            return word_table(self.corpus, self.theta_, self.components_, top)
        topics, columns = largest_topics(self.theta_, top)
        return columns | {"tags": [", ".join(self._topic_tags().top(topic, 4)) for topic in topics]}
