"""Imports from and of compiled modules, which import-linter cannot see, follow the layers that it checks."""

import configparser
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def edges(package):
    """(importer, imported) as dotted names. Indented imports are lazy or for types."""
    for path in (ROOT / package).rglob("*.p*"):
        if path.suffix in (".py", ".pyx", ".pxd") and path.stem != "__init__":
            importer = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            for imported in re.findall(
                rf"^(?:from|c?import) ({package}\.[\w.]+)", path.read_text("utf-8"), re.M
            ):
                yield importer, imported


@pytest.mark.parametrize("package", ["opus", "multitree"])
def test_imports_run_down_the_layers_and_never_in_a_circle(package):
    config = configparser.ConfigParser()
    if not config.read(ROOT / ".importlinter") or not (ROOT / package).is_dir():
        pytest.skip("needs the source tree")
    lines = config[f"importlinter:contract:{package}"]["layers"].splitlines()
    depth = {name: i for i, line in enumerate(lines) for name in re.findall(r"\w+", line)}
    found, order = list(edges(package)), graphlib.TopologicalSorter()
    assert len(found) > 30
    assert [(a, b) for a, b in found if depth[a.split(".")[1]] > depth[b.split(".")[1]]] == []
    for importer, imported in found:
        if importer != imported:
            order.add(importer, imported)
    order.prepare()
