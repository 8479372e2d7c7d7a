"""What tying topics to tags adds: to maps of where each tag is, and to annotation. No model sees a mask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..corpus import Corpus
from ..errors import InputError
from ..estimators.correspondence import CTMB, CorrLDA
from ..estimators.tied import TiedLDA
from ..features.placed import PlacedWords, of_photos, superpixels
from ..features.relatives import blurred
from ..progress import track
from ..readouts.maps import Recipe, TagMaps, usual_recipe
from ..spelling import fold
from .ledger import Ledger, Rows
from .masks import Masks, confusion, map_metrics
from .retrieval import Tagging, Test

PARTS = ("maps", "annotation")
TUNING_PHOTOS = 300  # at most
BLURS, TRUSTS, RARITIES = (0, 0.6, 1), (0.25, 0.5, 1, 1.5), (-0.6, -0.3, 0, 0.3, 0.6)  # that "no topics" may choose


def _scores(model: Tagging, corpus: Corpus) -> NDArray:
    return model.collection.by_looks(corpus.replace(tags=None), "best").tag_scores(slice(None), "best")


def _masked(corpus: Corpus, masks: Masks) -> dict[int, Path]:
    """The files of the photos that have masks, by row."""
    paths = enumerate(map(corpus.path, range(len(corpus))))
    return {row: path for row, path in paths if path and masks.path(path).is_file()}


class Marked(NamedTuple):
    """A photo's words, and its mask."""

    photo: PlacedWords
    mask: NDArray

    @classmethod
    def read(cls, path: Path, corpus: Corpus, masks: Masks) -> "Marked":
        photo = PlacedWords.read(path, corpus.codebook)
        return cls(photo, masks.of(path, photo.shape).astype(np.uint16))


class NoTopics:
    """The same pipeline, with a tag's words counted in the photos that have it, and scores from the words alone."""

    def __init__(self, training: Corpus) -> None:
        self.training, self.model = training, CorrLDA(1, n_sweeps=1).fit(training)

    def maps(self, blur: float, recipe: Recipe) -> TagMaps:
        """A photo's words are shared equally among its tags."""
        codebook, given = of_photos(self.training.codebook), self.training.tag_counts().sign()
        shares, words = given / given.sum(1).clip(1)[:, None], blurred(self.training.counts, codebook, blur)
        return TagMaps(codebook, (shares.T @ words).toarray() + 0.1, given.sum(0), recipe)


@dataclass
class MapTest:
    """Gives each labelled pixel of the held-out photos its likeliest class, of those that are tags in training."""

    training: Corpus
    unseen: Corpus
    masks: Masks

    def __post_init__(self) -> None:
        columns = {fold(tag): column for column, tag in enumerate(self.training.tag_vocabulary)}
        known = {number: columns[fold(name)] for number, name in enumerate(self.masks.classes) if fold(name) in columns}
        self.classes, self.columns, self.n_classes = (
            np.array(list(known)),
            list(known.values()),
            len(self.masks.classes),
        )
        self.paths = _masked(self.unseen, self.masks)
        if not known:
            raise InputError("None of the masks' classes is a tag of the training photos.")
        if not self.paths:
            raise InputError(f"{self.masks.folder} has no mask of a held-out photo. A mask is NAME.png for NAME.jpg.")

    @cached_property
    def _marked(self) -> list[Marked]:
        paths = track(list(self.paths.values()), "Placing words")
        marked = [Marked.read(path, self.training, self.masks) for path in paths]
        if not any(mask.any() for _, mask in marked):
            raise InputError(f"The held-out photos' masks in {self.masks.folder} label no pixel.")
        return marked

    def _measure(self, maps: TagMaps, model: Tagging) -> dict[str, float]:
        table = np.zeros((self.n_classes, self.n_classes))
        for (photo, mask), scores in zip(self._marked, _scores(model, self.unseen[list(self.paths)]), strict=True):
            found = self.classes[maps.fine(photo, scores, self.columns).argmax(0)]
            table += confusion(mask.astype(int), found, self.n_classes, self.n_classes)
        return map_metrics(table)

    def model(self, method: str, model: Tagging, seed: int) -> Rows:
        """What `segment` gives."""
        model.fit(self.training)
        return [{"method": method, "settings": "default", "seed": seed} | self._measure(model.tag_maps, model)]

    def _tuned(self) -> tuple[float, Recipe]:
        """The blur and the recipe that do best on a third of the training photos, if those have masks."""
        usual, paths = usual_recipe(of_photos(self.training.codebook)), _masked(self.training, self.masks)
        aside = np.random.default_rng(0).permutation(list(paths))[: min(len(paths) // 3, TUNING_PHOTOS)].astype(int)
        if not len(aside):
            return TiedLDA.blur, usual
        baseline = NoTopics(self.training[np.setdiff1d(np.arange(len(self.training)), aside)])
        cases = []
        for row, scores in zip(aside, _scores(baseline.model, self.training[aside]), strict=True):
            photo, mask = Marked.read(paths[row], self.training, self.masks)
            regions = superpixels(photo.pixels)
            labels = cv2.resize(regions.labels.astype(np.int32), mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
            truth = confusion(mask.astype(int), labels, len(regions.centres), self.n_classes)
            cases.append((photo, regions, scores, truth))

        def mean_iou(choice: tuple[float, Recipe]) -> float:
            maps, table = baseline.maps(*choice), np.zeros((self.n_classes, self.n_classes))
            for photo, regions, scores, truth in cases:
                found = self.classes[maps.probabilities(photo, regions, scores)[:, self.columns].argmax(1)]
                table += truth @ np.eye(self.n_classes)[found]
            return map_metrics(table)["mean_iou"] if table.any() else 0

        blur, recipe = max(product(BLURS, (usual._replace(pooled=pooled) for pooled in (False, True))), key=mean_iou)
        recipes = (recipe._replace(trust=trust, rarity=rarity) for trust, rarity in product(TRUSTS, RARITIES))
        return max(product([blur], recipes), key=mean_iou)

    def no_topics(self) -> Rows:
        """It draws no random numbers that a seed would change, so it runs once."""
        (blur, recipe), baseline = self._tuned(), NoTopics(self.training)
        settings = f"blur {blur}, trust {recipe.trust}, rarity {recipe.rarity}" + ", pooled" * recipe.pooled
        names = {"method": "no topics", "settings": settings, "seed": 0}
        return [names | self._measure(baseline.maps(blur, recipe), baseline.model)]


def run(
    ledger: Ledger,
    training: Corpus,
    unseen: Corpus,
    masks: Masks | None,
    model: TiedLDA,
    n_seeds: int,
    parts: Sequence[str],
) -> None:
    """Each table has `model`, the default CTMB, and no topics. Without masks there is no table of maps."""
    rivals: dict[str, Tagging] = {"TiedLDA": model, "CTMB": CTMB(n_jobs=model.n_jobs)}

    def over_seeds(part: str, function: Callable[[str, Tagging, int], Rows]) -> dict[str, Callable[[], Rows]]:
        return {
            f"{part}, {name}, seed {seed}": partial(function, name, replace(own, random_state=seed), seed)
            for seed, (name, own) in product(range(n_seeds), rivals.items())
        }

    if masks and "maps" in parts:
        maps = MapTest(training, unseen, masks)
        runs = over_seeds("maps", maps.model) | {"maps, no topics": maps.no_topics}
        ledger.table("maps", ledger.rows(runs), "method", "settings")
    if "annotation" in parts:
        test, blank = Test(training, unseen), CorrLDA(1, n_sweeps=1, n_jobs=model.n_jobs)
        runs = over_seeds("annotation", test.model) | {
            "annotation, no topics": partial(test.model, "no topics", blank, 0)
        }
        ledger.table("annotation", ledger.rows(runs).drop(columns="topics"), "method", "readout")
