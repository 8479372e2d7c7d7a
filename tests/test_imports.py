import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "tagtopics"
LAYERS = {
    "cli": 5,
    "report": 4,
    "validation": 4,
    "experiments": 4,
    "estimators": 3,
    "readouts": 2,
    "io": 2,
    "models": 1,
    "samplers": 1,
    "features": 1,
}


def test_imports_run_one_way():
    crossings = set()
    for path in PACKAGE.rglob("*.py"):
        home = path.relative_to(PACKAGE).parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                assert "tagtopics" not in ast.unparse(node)
            elif isinstance(node, ast.ImportFrom) and node.level == len(home) and home != ("__main__.py",):
                crossings |= {(home[0], (node.module or alias.name).split(".")[0]) for alias in node.names}
    assert ("estimators", "samplers") in crossings
    assert [(a, b) for a, b in crossings if b in LAYERS and LAYERS[b] >= LAYERS.get(a, 0)] == []


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("tt.load(MODEL).search(tags='sky')", "jax sklearn cv2"),
        ("tt.CTMB(2, n_sweeps=2).fit(tt.load(MODEL).corpus)", "arviz matplotlib numpyro"),
        ("m = tt.load(MODEL.replace('v1-ctmb', 'v2-tied')); m.annotate(m.corpus[0]); m.search(m.corpus[0])", "jax"),
        ("import tagtopics.cli", "numpy"),
    ],
)
def test_only_what_is_needed_is_imported(code, absent):
    model = str(Path(__file__).parent / "fixtures" / "v1-ctmb.npz")
    script = f"import sys, tagtopics as tt; MODEL = {model!r}; {code}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert set(loaded) & set(absent.split()) == set()


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions, and those for types alone, count too."""
    modules = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.rglob("*.py")}
    graph = {}
    for home, path in modules.items():
        nodes = (n for n in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(n, ast.ImportFrom) and n.level)
        bases = [(home[: -node.level] + tuple(filter(None, (node.module or "").split("."))), node) for node in nodes]
        named = {target for base, node in bases for alias in node.names for target in (base, (*base, alias.name))}
        graph[home] = named & set(modules)
    order = list(TopologicalSorter(graph).static_order())  # it raises an error that lists any circle
    assert order.index(("estimators", "base")) < order.index(("estimators", "loading"))
