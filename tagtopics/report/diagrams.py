"""Two graphs as matplotlib figures: the network of images, and a NumPyro model's sites."""

from collections.abc import Callable

import networkx as nx
import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.patches import Ellipse, FancyArrowPatch, FancyBboxPatch
from scipy import sparse

from ..corpus import Corpus
from ..errors import InputError, check_choice
from ..estimators.base import Estimator
from ..estimators.loading import MODELS
from ..estimators.recognising import Recognises
from ..estimators.relational import RTM
from ..figure import Figure

MAX_IMAGES = 600
HOPS = 6  # images that are further apart than this are not drawn together
PULL = 0.1  # of two images on each other, for each further link between them


def network(model: Estimator) -> Figure:
    """An RTM's positive links. An image has the colour of its rarest category, or is hollow if that is only predicted.

    It shows an even sample of at most 600 images, placed by how many links apart they are in the whole network.
    """
    corpus, links = model.corpus, model.links_ if isinstance(model, Recognises | RTM) else np.zeros((0, 3), int)
    if len(linked := np.unique(pairs := links[links[:, 2] > 0, :2])) < 3:
        raise InputError("This model has too few positive links to draw. SSRTM, SRTM and RTM make them from tags.")
    rows = linked[:: -(-len(linked) // MAX_IMAGES)]
    graph = sparse.csr_array((np.ones(len(pairs)), pairs.T), (len(corpus),) * 2)
    hops = np.array([sparse.csgraph.dijkstra(graph, False, row, limit=HOPS)[rows] for row in rows])
    pulls = PULL ** (hops - 1) * (hops > 0)
    places = np.array(list(nx.spring_layout(nx.from_numpy_array(pulls), iterations=200, seed=0).values()))

    categories = model.categories_ if isinstance(model, Recognises) else corpus.categories
    signs = corpus.label_signs(categories)
    uses, labelled = (signs > 0).sum(0), np.array([corpus.labels[row] is not None for row in rows])
    marks = signs[rows] > 0
    if isinstance(model, Recognises) and model.transductive:
        marks = np.where(labelled[:, None], marks, model.chosen_[rows])
    category = np.column_stack([np.zeros(len(rows)), marks / uses]).argmax(1) - 1

    figure = Figure((8, 5.5), layout="constrained")
    axes = figure.subplots()
    inside = np.searchsorted(rows, pairs[np.isin(pairs, rows).all(1)])
    axes.add_collection(LineCollection(list(places[inside]), colors="0.5", linewidths=0.3, alpha=0.25, zorder=0))
    colours = np.tile([0.7, 0.7, 0.7, 1], (len(uses) + 1, 1))
    common = [c for c in np.argsort(-np.bincount(category + 1, minlength=len(colours))[1:])[:9] if c in category]
    colours[common] = colormaps["tab10"]([0, 1, 2, 3, 4, 5, 6, 8, 9][: len(common)])
    inner = np.where(labelled[:, None], colours[category], 1)
    axes.scatter(places[:, 0], places[:, 1], 22, edgecolors=colours[category], color=inner)
    handles = [axes.scatter([], [], color=colours[c]) for c in common]
    names = [categories[c] for c in common]
    for text in figure.legend(handles, names, loc="outside right center", frameon=False).get_texts():
        text.set_parse_math(False)
    axes.set_axis_off()
    return figure


def _lay_out(parents: dict[str, list], plate_of: dict[str, str], observed: list[str]) -> list[dict[str, tuple]]:
    """Each plate's or lone site's places. The rows are priors, latent sites, data, and the data's own parameters.

    NetworkX's layouts know nothing of plates, and cross their arrows.
    """
    children = {site: [child for child in parents if site in parents[child]] for site in parents}
    blocks: dict[str, dict[str, int]] = {}
    for site, own in parents.items():
        row = 2 if site in observed else 1 if own else 3 if set(children[site]) <= set(observed) else 0
        blocks.setdefault(plate_of.get(site, site), {})[site] = row
    placed: list[dict[str, tuple]] = []

    def childrens_place(block: dict[str, int]) -> float:
        xs = [x for own in placed for site, (x, _) in own.items() if not set(block).isdisjoint(parents[site])]
        return float(np.mean(xs or [0]))

    for band in (1, 2), (0,), (3,):
        left = 0.0
        for block in sorted((own for own in blocks.values() if min(own.values()) in band), key=childrens_place):
            rows = [int(np.clip(row, band[0], band[-1])) for row in block.values()]
            placed.append({s: (left + rows[:i].count(rows[i]), -0.85 * rows[i]) for i, s in enumerate(block)})
            left += max(map(rows.count, rows)) + 0.3
    return placed


def graphical_model(model: str | Callable, **arguments: object) -> Figure:
    """The sites, plates and dependencies that tracing a NumPyro model finds. Observed sites are shaded.

    `model` is one of our models' names, or any function with plates that do not nest, followed by its arguments.
    """
    from numpyro.infer.inspect import get_model_relations

    if isinstance(model, str):
        check_choice("model", model, MODELS)
        estimator = MODELS[model](n_topics=2)
        if "omega" in estimator.get_params():
            estimator.set_params(omega=1)  # or it would be cross-validated
        definition = estimator.define(Corpus([[1, 1], [2, 0]], [["a"], ["b"]], [["c"], []], [(0, 1)]))
        model, arguments = definition.function, definition.arguments | arguments
    relations = get_model_relations(model, model_kwargs=arguments)
    parents = {
        site: own for site, own in relations["sample_sample"].items() if relations["sample_dist"][site] != "Unit"
    }
    plate_of = {site: plate for plate, sites in relations["plate_sample"].items() for site in sites}

    blocks = _lay_out(parents, plate_of, relations["observed"])
    at = {site: place for block in blocks for site, place in block.items()}
    low, high = np.min(list(at.values()), 0) - 0.6, np.max(list(at.values()), 0) + 0.6
    figure = Figure(tuple(1.2 * (high - low)), layout="constrained")
    axes = figure.subplots()
    for block in blocks:
        if plate := plate_of.get(next(iter(block))):
            x, y = np.array(list(block.values()), float).T
            corner, size = (x.min() - 0.5, y.min() - 0.38), (x.max() - x.min() + 1, y.max() - y.min() + 0.62)
            axes.add_patch(FancyBboxPatch(corner, *size, boxstyle="round,pad=0.03", fill=False, color="0.6"))
            label = axes.text(x.max() + 0.5, y.min() - 0.38, plate, ha="right", va="bottom", size=7, color="0.4")
            label.set_bbox({"color": "white", "pad": 0})
    shapes = {}
    for site, centre in at.items():
        shade = "0.8" if site in relations["observed"] else "white"
        shapes[site] = axes.add_patch(Ellipse(centre, 0.86, 0.38, facecolor=shade, edgecolor="black", zorder=2))
        axes.text(centre[0], centre[1], site, ha="center", va="center", size=8, zorder=3, parse_math=False)
    for site, own in parents.items():
        for parent in own:
            arrow = FancyArrowPatch(at[parent], at[site], patchA=shapes[parent], patchB=shapes[site], mutation_scale=11)
            axes.add_patch(arrow).set(arrowstyle="-|>", color="0.2", linewidth=0.8)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.set_axis_off()
    return figure
