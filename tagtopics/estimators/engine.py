"""An estimator's settings for how chains are run, as opposed to which model they sample."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..corpus import Corpus
from ..errors import check_choice, check_number
from ..parallel import n_threads

if TYPE_CHECKING:
    from ..samplers.engine.plan import Driver, Plan

BLOCK_TOKENS = 38_000  # with fewer in a thread's turn, it would spend its time being woken
DOUBLING_TOPICS = 100  # with this many, a token takes twice as long as with one
CPU_DRIVERS = ("auto", "batched", "plain")
ALL_DRIVERS = (*CPU_DRIVERS, "wide", "sharded")


@dataclass(frozen=True)
class Engine:
    """The driver, threads and seed. `drivers` lists the names that the model can run on."""

    driver: "str | Plan" = "auto"
    n_jobs: int | None = -1
    random_state: int | None = 0
    drivers: tuple[str, ...] = CPU_DRIVERS

    def check(self) -> None:
        """Raise an `InputError` for a bad setting."""
        if isinstance(self.driver, str) or not _is_plan(self.driver):
            check_choice("driver", self.driver, self.drivers)
        if self.random_state is not None:
            check_number("random_state", self.random_state, 0, 2**32 - 1, whole=True)
        n_threads(self.n_jobs)

    def rng(self, *purpose: int) -> np.random.Generator:
        """A generator that depends on the seed and on these numbers alone, and so not on what was drawn before."""
        return np.random.default_rng(np.random.SeedSequence(self.random_state, spawn_key=purpose))

    def training_plan(self, corpus: Corpus, n_topics: int = 1) -> "Plan":
        """For `fit`: as many threads as the corpus can keep busy, and the devices of every process."""
        worthwhile = np.sqrt(corpus.lengths.sum() * (1 + n_topics / DOUBLING_TOPICS) / BLOCK_TOKENS)
        threads = int(np.clip(worthwhile, 1, min(n_threads(self.n_jobs), 64)))
        return self.plan(threads, all_processes=True)

    def unseen_plan(self) -> "Plan":
        """For new images. With the topics fixed no batch is ever rejected, so batches are full."""
        plan = self.plan()
        return plan._replace(threads=1, lanes=plan.driver.LANES)

    def plan(self, threads: int = 1, all_processes: bool = False) -> "Plan":
        """The plan that `driver` names. "auto" stays on the CPU, as the GPU's driver does less in a sweep."""
        import jax

        from ..samplers.engine import batched, plain, wide
        from ..samplers.engine.plan import Plan

        self.check()
        if not isinstance(name := self.driver, str):
            return name
        if name == "wide":
            return Plan(wide, 1, wide.LANES, tuple(jax.local_devices()[:1]))
        if name == "sharded":
            driver: Driver = batched if jax.default_backend() == "cpu" else wide
            return Plan(driver, 1, driver.LANES, tuple(jax.devices() if all_processes else jax.local_devices()))
        return Plan(plain if name == "plain" else batched, threads)


def _is_plan(value: object) -> bool:
    from ..samplers.engine.plan import Plan

    return isinstance(value, Plan)
