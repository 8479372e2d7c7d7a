"""Where the samplers' arrays live."""

from functools import cache

import jax
from jaxlib.xla_client import make_cpu_client


def cpu() -> jax.Device:
    """The CPU device, which is what the kernels are shaped for."""
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:  # JAX_PLATFORMS names only an accelerator
        return _own_cpu()


def on_cpu[Tree](tree: Tree) -> Tree:
    """Copy arrays to that device."""
    return jax.device_put(tree, cpu(), may_alias=False)


@cache
def _own_cpu() -> jax.Device:
    """A CPU device that JAX's settings know nothing of. A GPU would take these token-by-token loops far longer."""
    return make_cpu_client().devices()[0]  # type: ignore[attr-defined]
