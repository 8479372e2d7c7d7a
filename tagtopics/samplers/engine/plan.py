"""How a chain is run: by which driver, in what batches, and on how many threads or devices."""

from typing import NamedTuple, Protocol, Self

from jax import Array, Device

from ..devices import on_cpu
from . import batched
from .conditional import Block, Terms, Tokens

TOKENS_PER_LANE = 64  # a batch that is much of its corpus is seldom accepted


class Driver(Protocol):
    """A way to sweep. The modules `plain`, `batched` and `wide` each are one."""

    def __hash__(self) -> int: ...

    @property
    def LANES(self) -> int:
        """The most tokens that it redraws in a step."""

    def sweep(self, block: Block, key: Array, tokens: Tokens, terms: Terms, exact: Array) -> Block:
        """Redraw each of the block's tokens once."""


class Batch(NamedTuple):
    room: int  # lanes that a step computes
    used: int  # those that are given tokens


class Plan(NamedTuple):
    """How a chain is run. Every plan samples the same posterior.

    Attributes:
        driver: `batched`, `plain` or `wide`.
        threads: how many share each sweep.
        lanes: the tokens in a batch. None suits it to the corpus.
        devices: if there are any, each is given a share of the images.
        apart: for fixed topics. Each image's random numbers then follow from its own tokens, so its draws do not
            depend on which images come with it. Equal images get equal draws. Only `batched` on the CPU does this.

    >>> Plan(threads=2).batch(n_tokens=640)
    Batch(room=32, used=10)
    """

    driver: Driver = batched
    threads: int = 1
    lanes: int | None = None
    devices: tuple[Device, ...] = ()
    apart: bool = False

    def batch(self, n_tokens: int) -> Batch:
        """The size of a step, for this many tokens."""
        room = self.driver.LANES
        if self.lanes:
            return Batch(min(self.lanes, room), min(self.lanes, room))
        return Batch(room, min(max(n_tokens // TOKENS_PER_LANE, 1), room))

    def place[Tree](self, tree: Tree) -> Tree:
        """Copy arrays to the CPU device, unless `sharded` will deal them out."""
        return tree if self.devices else on_cpu(tree)

    def __deepcopy__(self, memo: dict) -> Self:
        """scikit-learn's `clone` copies settings, and modules and devices cannot be copied."""
        return self
