"""Print the version, the counting kernel in use, and which optional features are installed."""

import argparse
import os
import platform

from opus._bitset import available_kernels, kernel_name
from opus._util.version import __version__
from opus.cli.console import Console

SUMMARY = "show the version and the kernel chosen for this CPU"
USAGE = ""

_DEPENDENCIES = ("numpy", "pandas", "scikit-learn", "pyarrow")
_EXTRAS = {"plot": "matplotlib", "excel": "openpyxl", "dask": "distributed"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run(args: argparse.Namespace, console: Console) -> None:
    why = "set by OPUS_KERNEL" if os.environ.get("OPUS_KERNEL") else "OPUS_KERNEL chooses another"
    facts = {
        "opus-rules": __version__,
        "kernel": f"{kernel_name()} ({why})",
        "available kernels": ", ".join(available_kernels()),
        "python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "libraries": ", ".join(_installed(package) or f"no {package}" for package in _DEPENDENCIES),
    }
    for extra, package in _EXTRAS.items():
        facts[f"{extra} extra"] = _installed(package) or f"absent: pip install 'opus-rules[{extra}]'"
    console.result("\n".join(f"{name:<18} {fact}" for name, fact in facts.items()))


def _installed(package: str) -> str | None:
    from importlib import metadata

    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return None
