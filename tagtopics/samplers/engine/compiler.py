"""All that the samplers assume of XLA's CPU compiler. A JAX that ignores these hints is slower, never wrong."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import xla_metadata_call

Index = Array | int  # a scalar

OPTIONS: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_backend_optimization_level": 2,  # 3 takes longer to compile, and sweeps no faster
    # An operation that is split over threads cannot be part of a single kernel.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    # Nor can a large sum or product that is handed to a library.
    "xla_cpu_experimental_ynn_fusion_type": "",
}
#: For a tiny problem, whose time goes on compiling. It runs a few times slower.
QUICK_OPTIONS: dict[str, Any] = {
    "xla_cpu_opt_preset": "CPU_OPT_PRESET_FAST_COMPILE",
    "xla_backend_optimization_level": 0,
}
SHORT_LOOP = 32  # turns. LLVM does not unroll a longer one
LARGE_BODY = 9  # steps in a loop of 16 that LLVM does not unroll

_inside_kernel = ContextVar("inside_kernel", default=False)
_as_call = xla_metadata_call(xla_cpu_small_call="true", inlineable="false")


def one_kernel[Tree](function: Callable[[Tree], Tree], state: Tree) -> Tree:
    """Compile `function(state)` as one native function, with no dispatch between its operations."""
    token = _inside_kernel.set(True)
    try:
        traced, result = jax.make_jaxpr(function, return_shape=True)(state)
    finally:
        _inside_kernel.reset(token)

    def call(closed_over: list[Array], leaves: list[Array]) -> list[Array]:
        return jax.core.eval_jaxpr(traced.jaxpr, closed_over, *leaves)

    leaves = _as_call(call)(traced.consts, jax.tree.leaves(state))
    return jax.tree.unflatten(jax.tree.structure(result), leaves)


def jit[Tree](function: Callable[..., Tree]) -> Callable[..., Tree]:
    """`jax.jit`, with the compiler's options that a sweep needs to run at full speed.

    >>> float(jit(lambda x: x + 1)(1.0))
    2.0
    """
    return jax.jit(function, compiler_options=OPTIONS)


def stage(function: Callable) -> Callable:
    """Inside `one_kernel`, keep a function from being fused into its consumers and so computed again for each.

    Elsewhere it does nothing, as the other drivers are better left to the compiler.
    """
    return lambda *arguments: (_as_call(function) if _inside_kernel.get() else function)(*arguments)


@cache
def compiled(function: Callable, *static: str) -> Callable:
    """`jit` for a function that updates its first argument in place."""
    return jax.jit(function, donate_argnums=0, static_argnames=static, compiler_options=OPTIONS)


def loop[Tree](start: Index, stop: Index, body: Callable[[Array, Tree], Tree], carry: Tree) -> Tree:
    """`fori_loop` for use inside `one_kernel`.

    XLA gives up on a single kernel if a loop's body holds independent operations, so the body is one call.
    """
    advance = stage(lambda state: (state[0] + 1, body(*state)))
    return lax.while_loop(lambda state: state[0] < stop, advance, (jnp.uint32(start), carry))[1]


def vectorised(rows: Array, n_reads: int) -> Array:
    """The same rows, of numbers that are not negative, each computed from `n_reads` others.

    LLVM unrolls a short loop with a small body, and then runs it one number at a time. Tests that never hold make the
    body large enough to stay a loop, which becomes a few vector instructions.
    """
    for idle in range(n_reads, LARGE_BODY if rows.shape[-1] <= SHORT_LOOP else 0):
        rows = jnp.where(rows == -idle, 0, rows)
    return rows


def row(array: Array, *index: Index) -> Array:
    """`array[index]` for scalar indices, without the test for negative ones."""
    rest = array.shape[len(index) :]
    start = [jnp.uint32(i) for i in index + (0,) * len(rest)]
    return lax.dynamic_slice(array, start, (1,) * len(index) + rest, allow_negative_indices=False).reshape(rest)


def put(array: Array, value: Array, *index: Index) -> Array:
    """`array.at[index].set(value)` for scalar indices. A scatter cannot be part of a single kernel."""
    start = [jnp.uint32(i) for i in index + (0,) * value.ndim]
    return lax.dynamic_update_slice(array, value[(None,) * len(index)], start, allow_negative_indices=False)


def bump(array: Array, amount: Array, *index: Index) -> Array:
    """`array.at[index].add(amount)` for scalar indices. Made of `row` and `put`, it would reshape, and run slower."""
    start = [jnp.uint32(i) for i in index]
    cell = lax.dynamic_slice(array, start, (1,) * array.ndim, allow_negative_indices=False)
    return lax.dynamic_update_slice(array, cell + amount.astype(cell.dtype), start, allow_negative_indices=False)


def take(array: Array, index: Array) -> Array:
    """`array[index]` for indices that are known to be in range."""
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def cells(table: Array, rows: Array, columns: Array) -> Array:
    """`table[rows, columns]` for indices that are known to be in range.

    Scattered cells are read one at a time. As a stage of their own, they leave the arithmetic on them in vectors.
    """
    return stage(lambda flat: take(flat, rows * table.shape[1] + columns))(table.reshape(-1))
