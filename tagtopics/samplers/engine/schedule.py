"""Which token is drawn when. Schedules depend on the corpus alone, never on the chain's state.

A schedule is a steps x lanes array of token numbers, -1 for padding, and the steps at which its groups start.
"""

import heapq

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def bucket(size: int, least: int = 8) -> int:
    """Round a size up to one of a few, so that a new corpus seldom needs a new compilation."""
    power = max(1 << max(int(size) - 1, 0).bit_length(), least)
    grain = power if power <= 1 << 15 else power // 8
    return max(-(-int(size) // grain), 1) * grain


def padded_bounds(bounds: NDArray) -> NDArray:
    return np.pad(bounds, (0, bucket(len(bounds)) - len(bounds)), "edge").astype(np.uint32)


def wrapped(lengths: NDArray, lanes: int) -> tuple[NDArray, NDArray]:
    """Images end to end, cut into lanes. No lane is shorter than the longest image, so none meets itself in a step."""
    total = int(lengths.sum())
    steps = max(-(-total // lanes), int(lengths.max(initial=0)))
    lanes = -(-total // steps) if total else 1
    slots = np.arange(steps * lanes, dtype=np.int32)
    slots[total:] = -1
    return slots.reshape(lanes, steps).T, np.array([0, steps])


def whole(lengths: NDArray, lanes: int) -> tuple[NDArray, NDArray]:
    """Each image in one lane, so that its tokens are drawn in order. The longest go first, to the emptiest lane."""
    lanes = max(min(lanes, int(np.count_nonzero(lengths))), 1)
    filled, places = [(0, lane) for lane in range(lanes)], np.zeros((2, len(lengths)), int)
    for image in np.argsort(-lengths, kind="stable").tolist():
        start, lane = places[:, image] = filled[0]
        heapq.heapreplace(filled, (start + int(lengths[image]), lane))
    steps, tokens = max(filled)[0], np.arange(lengths.sum())
    first = np.cumsum(lengths) - lengths
    slots = np.full((steps, lanes), -1, np.int32)
    step_of, lane_of = tokens + (places[0] - first).repeat(lengths), places[1].repeat(lengths)
    slots[step_of, lane_of] = tokens
    return slots, np.array([0, steps])


def unlinked_groups(lengths: NDArray, neighbours: sparse.csr_array, lanes: int) -> list[list[int]]:
    """Colour the network first-fit, `lanes` images a colour at most. Images of like length go together."""
    groups: list[list[int]] = []
    unfilled: list[int] = []
    group_of = np.full(len(lengths), -1)
    starts = neighbours.indptr
    for image in np.lexsort((-np.diff(starts), -lengths))[: np.count_nonzero(lengths)].tolist():
        linked = neighbours.indices[starts[image] : starts[image + 1]]
        taken = set(group_of[linked].tolist())
        group = next((g for g in unfilled if g not in taken), len(groups))
        if group == len(groups):
            groups.append([])
            unfilled.append(group)
        groups[group].append(image)
        group_of[image] = group
        if len(groups[group]) == lanes:
            unfilled.remove(group)
    degree = np.diff(starts).tolist()
    return [sorted(group, key=degree.__getitem__, reverse=True) for group in groups]  # like degrees in adjacent lanes


def side_by_side(lengths: NDArray, groups: list[list[int]], lanes: int) -> tuple[NDArray, NDArray]:
    """One group after another, each image keeping a lane for the whole of its group."""
    first = np.cumsum(lengths) - lengths
    bounds = np.cumsum([0] + [lengths[group].max() for group in groups])
    slots = np.full((bounds[-1], lanes), -1, np.int32)
    for start, group in zip(bounds, groups, strict=False):
        for lane, image in enumerate(group):
            # Words are sorted; a different start in each lane keeps equal words out of one step.
            turned = np.roll(np.arange(lengths[image]), lane * lengths[image] // lanes)
            slots[start : start + lengths[image], lane] = first[image] + turned
    return slots, bounds
