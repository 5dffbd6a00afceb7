"""The layout of the source. import-linter cannot read Cython, so its layers are checked here too."""

import configparser
import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ["opus", "multitree"]
IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?c?import (\([^)]*\)|.*)", re.M)
CLASS = re.compile(
    r"^ *(?:class|c(?:p|type)?def (?:class|struct|enum class|enum|cppclass)) _?([A-Z]\w*)", re.M
)
TOP_OF_OPUS = {
    *("__init__", "__main__"),
    *("search", "segments", "changes", "cover", "alerts", "boosting", "features"),  # what users call
    *("conditions", "rules", "rule_set", "result", "objectives", "datasets"),  # what users hold
    *("api", "objective", "_searcher", "_bitset", "_search"),  # compiled
}

pytestmark = pytest.mark.skipif(not (ROOT / "opus").is_dir(), reason="needs the source tree")


def sources(package):
    """The text of each module by its dotted name; a .pyx and its .pxd are one."""
    texts = defaultdict(str)
    for path in (ROOT / package).rglob("*.p*"):
        if path.suffix in (".py", ".pyx", ".pxd"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            texts[name] += path.read_text("utf-8")
    return dict(texts)


def imports(text, modules):
    """Those of the `modules` that a text imports, lazily and for types too."""
    found = set()
    for parent, names in IMPORT.findall(re.sub(r'(?s:""".*?""")|#.*', "", text)):
        for name in re.findall(r"([\w.]+)(?: as \w+)?", names):
            dotted = f"{parent}.{name}" if parent else name
            found.add(dotted if dotted in modules else parent)
    return found & set(modules)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from p import a, thing", {"p.a", "p"}),
        ("from p cimport (\n    a,  # b\n)", {"p.a"}),
        ("if TYPE_CHECKING:\n    from p.a import Thing", {"p.a"}),
        ("def f():\n    import os, p.b as b", {"p.b"}),
        ('"""Use:\n\nimport p.a\n"""', set()),
    ],
)
def test_every_form_of_import_is_seen(text, expected):
    assert imports(text, {"p", "p.a", "p.b"}) == expected


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_run_down_the_layers_and_never_in_a_circle(package):
    config = configparser.ConfigParser()
    config.read(ROOT / ".importlinter")
    lines = config[f"importlinter:contract:{package}"]["layers"].splitlines()
    depths = {f"{package}.{name}": i for i, line in enumerate(lines) for name in re.findall(r"\w+", line)}
    texts = sources(package)
    depth = {name: depths[".".join(name.split(".")[:2])] for name in texts if name != package}
    graph = {name: imports(texts[name], depth) - {name} for name in depth}
    assert sum(map(len, graph.values())) > 30
    assert [(a, b) for a in graph for b in graph[a] if depth[a] > depth[b]] == []
    graphlib.TopologicalSorter(graph).prepare()


def test_the_top_of_opus_has_no_stray_file():
    files = [path for path in (ROOT / "opus").glob("*.p*") if path.suffix in (".py", ".pyx", ".pxd", ".pyi")]
    assert {path.stem for path in files} == TOP_OF_OPUS


def test_no_class_name_has_two_meanings():
    homes = defaultdict(set)
    for package in PACKAGES:
        for module, text in sources(package).items():
            for name in CLASS.findall(text):
                homes[name].add(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
