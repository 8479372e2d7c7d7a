"""The methods of the models that learn tags."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import NDArray

from ..archive import PathLike
from ..corpus import Corpus
from ..errors import InputError, check_choice, check_number
from ..fields import Table
from ..readouts.collection import Collection
from ..readouts.refinement import Limits
from ..readouts.table import READOUTS, frame
from .unseen import INFERENCE_SWEEPS

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataArray

    from ..readouts.maps import TagMaps


class Annotates(ABC):
    """Suggests tags for images, shows where they are, and reviews those that the images have.

    Attributes:
        tags_: the tags that the model knows.
        topic_tags_: topics x `tags_`: each topic's distribution over tags (Eq. 8).
    """

    corpus_: Corpus
    components_: NDArray
    tags_: list[str]
    topic_tags_: NDArray

    @cached_property
    @abstractmethod
    def collection(self) -> Collection: ...

    @abstractmethod
    def _theta(self, X: Corpus | Table, use_tags: bool = True, n_sweeps: int = INFERENCE_SWEEPS) -> NDArray: ...

    @abstractmethod
    def _unseen(self, X: Corpus | Table) -> Corpus: ...

    def _to_tag(self, X: Corpus | Table, readout: str, top: int = 1) -> Corpus:
        check_choice("readout", readout, READOUTS)
        check_number("top", top, 1, 10**9, whole=True)
        corpus = self._unseen(X)
        self._check_tagged()
        return corpus

    def _check_tagged(self) -> None:
        if not self.collection.tags.vocabulary:
            raise InputError("This model was trained on images without tags, so it has none to give.")

    def _tag_topics(self) -> NDArray:
        """Tags x topics: in proportion to how much of each tag each topic draws."""
        return self.collection.tags.counts.T

    @cached_property
    def tag_maps(self) -> "TagMaps":
        """The read-out behind `segment`. It also makes coarse maps of many photos quickly."""
        from ..readouts.maps import TagMaps

        self._check_tagged()
        uses = self.collection.learned.given.sum(0)
        return TagMaps(self.corpus_.codebook, self._tag_topics() @ self.components_, uses)

    def tag_probabilities(self, X: Corpus | Table) -> NDArray:
        """By the topics alone, the probability that an image's next tag is each one, given its words (Eq. 9).

        Args:
            X: a `Corpus`, or a table of counts. Its own tags are ignored.

        Returns:
            Images x `tags_`. Each row sums to 1.

        >>> corpus = tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, tags=[["sea"], ["grass"]] * 5)
        >>> tt.CorrLDA(2, n_sweeps=20).fit(corpus).tag_probabilities([[5, 5, 0, 0]]).round(1)
        array([[0., 1.]])
        """
        return self._theta(self._to_tag(X, "paper"), use_tags=False) @ self.topic_tags_

    def annotate(self, X: Corpus | Table, top: int = 5, readout: str = "best", threshold: float = 0.0) -> "DataFrame":
        """Each image's best tags.

        Args:
            X: a `Corpus`, or a table of counts. Its own tags are ignored.
            top: how many tags to give an image.
            readout: by default a tag's score is its likelihood, weighted up if it is rare. "paper" scores by
                `tag_probabilities`.
            threshold: of the `top` tags, leave out those with a lower probability. An image may then get none.

        Returns:
            Columns `image`, `tag`, `score` and `probability`. The score ranks an image's tags. The probability is the
            chance that whoever tagged the training images would give this image the tag.

        >>> corpus = tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, tags=[["sea"], ["grass"]] * 5)
        >>> tt.CTMB(2, n_sweeps=20).fit(corpus).annotate([[5, 5, 0, 0]], threshold=0.5).tag.tolist()
        ['sea']
        """
        check_number("threshold", threshold, 0, 1)
        corpus = self._to_tag(X, readout, top)
        return frame(self.collection.annotate(corpus, top, threshold, readout))

    def refine(
        self, X: Corpus | Table = None, top: int = 5, threshold: float = 0.3, readout: str = "best", doubt: float = 0.3
    ) -> "DataFrame":
        """Tags to add, and tags to doubt. Each is judged by the image's words and its other tags.

        A training image and its copies have no say in the verdict on their own tags.

        Args:
            X: a `Corpus`; by default the model's own images.
            top: the most tags to add to an image.
            threshold: the least score of a tag to add.
            readout: "paper" judges by the topics alone.
            doubt: the least score of a tag to doubt.

        Returns:
            Columns `image`, `tag`, `score` and `action`. For "add", the score is the probability that an image with
            these looks and other tags is given the tag. For "doubt", it is the probability that the tag is wrong, at
            the rate of mistakes that the training images show.

        >>> corpus = tt.Corpus([[9, 8, 0, 0], [0, 0, 7, 9]] * 5, tags=[[], ["grass"]] + [["sea"], ["grass"]] * 4)
        >>> tt.CTMB(2, n_sweeps=20).fit(corpus).refine()[["image", "tag", "action"]].values.tolist()
        [['0', 'sea', 'add']]
        """
        check_number("threshold", threshold, 0, 1)
        check_number("doubt", doubt, 0, 1)
        corpus = self._to_tag(self.collection.corpus if X is None else X, readout, top)
        return frame(self.collection.refine(corpus, Limits(top, threshold, doubt), readout))

    def segment(
        self, photo: PathLike, tags: str | Sequence[str] | None = None, max_pixels: int | None = None
    ) -> "DataArray":
        """Where in a photo each tag is.

        A pixel's tag is judged by the visual words round it and on the same surface, and by how likely the whole photo
        is to have the tag. The maps follow the photo's edges.

        Args:
            photo: a photo's file. Its own tags are ignored.
            tags: those to map, in this order; by default all of `tags_`. A tag's map is the same whatever the others.
            max_pixels: if the photo has more pixels than this, the maps are scaled down to it.

        Returns:
            An array (tag, y, x) at the upright photo's size: the probability that each pixel shows each tag. Over all
            of `tags_`, a pixel's sum to 1. `idxmax("tag")` names each pixel's likeliest tag.

        >>> from PIL import Image
        >>> for shade in range(150, 250, 10):  # a tag that few photos have says little of where it is
        ...     Image.new("RGB", (60, 40), (0, 0, shade)).save(f"sky {shade}.png")
        ...     Image.new("RGB", (60, 40), (0, shade, 0)).save(f"grass {shade}.png")
        >>> rows = [f"{tag} {shade}.png,{tag}" for tag in ("sky", "grass") for shade in range(150, 250, 10)]
        >>> _ = Path("photos.csv").write_text("\\n".join(["image,tags", *rows]))
        >>> both = Image.new("RGB", (60, 40), (0, 200, 0))
        >>> both.paste((0, 0, 200), (0, 0, 60, 20))
        >>> both.save("both.png")
        >>> maps = tt.TiedLDA().fit(tt.read("photos.csv")).segment("both.png")
        >>> maps.shape, maps.idxmax("tag").values[[0, -1], 30].tolist()
        ((2, 40, 60), ['sky', 'grass'])
        """
        from xarray import DataArray

        if max_pixels is not None:
            check_number("max_pixels", max_pixels, 1, 10**12, whole=True)
        maps, named = self.tag_maps, [tags] if isinstance(tags, str) else tags
        columns = range(len(self.tags_)) if named is None else [self.collection.tag_columns([t])[0] for t in named]
        placed = maps.read(Path(photo))
        scores = self.collection.by_looks(placed.corpus, "best").tag_scores(slice(None), "best")[0]
        found = maps.fine(placed, scores, columns, max_pixels)
        return DataArray(found, {"tag": [self.tags_[c] for c in columns]}, ("tag", "y", "x"), "probability")
