"""Import a package's names on first use: JAX, NumPyro and scikit-learn each take about a second to load."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def exports(
    package: str, modules: dict[str, str], subpackages: tuple[str, ...] = ()
) -> tuple[Callable[[str], Any], list[str]]:
    """A module's `__getattr__` and `__all__`, from each submodule's space-separated names."""
    home = {name: module for module, names in modules.items() for name in names.split()}

    def getattr_(name: str) -> Any:
        if name in subpackages:
            return import_module(f".{name}", package)
        if name not in home:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(home[name], package), name)

    return getattr_, sorted(home)
