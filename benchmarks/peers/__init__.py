"""Other exact rule searches, each in an environment of its own under build/peers/.

They all answer one question: the top rules by WRAcc over conditions `A = v`, every conjunction counting.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.report import ROOT, Skipped

REQUIREMENTS = {
    "pysubgroup": ["pysubgroup==0.9.0", "numpy<2"],
    "pyfim": ["pyfim==6.28", "pandas"],
    "sliceline": ["sliceline[optimized]==0.3.0", "pandas"],
    "sd4py": ["sd4py==0.1.7", "setuptools<81"],  # it imports pkg_resources
}


def run(peer: str, name: str, target: str, max_length: int, top_k: int = 10) -> tuple[float, list[float]]:
    """CPU seconds from DataFrame to rules on the large set `name`, and the rules' values, best first.

    Raises Skipped if the peer cannot be installed or does not run here.
    """
    seconds, values = ask(peer, "benchmarks.peers.searches", name, target, max_length, top_k)
    return seconds, values


def ask(peer: str, module: str, *arguments: Any) -> Any:
    """What a module prints last, as JSON, when it is run in the peer's environment."""
    try:
        answer = _call(_python_of(peer), "-m", module, peer, json.dumps(arguments))
    except subprocess.CalledProcessError as error:
        reason = error.stderr.strip().splitlines()[-1:] or [f"exit status {error.returncode}"]
        raise Skipped(reason[0]) from None
    return json.loads(answer.splitlines()[-1])


def _python_of(peer: str) -> Path:
    requirements = REQUIREMENTS[peer]
    folder = ROOT / "build" / "peers" / peer
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    stamp = folder / "installed.json"
    if not stamp.exists() or json.loads(stamp.read_text()) != requirements:
        print(f"installing {peer} in {folder}", file=sys.stderr)
        _call(sys.executable, "-m", "venv", folder)
        _call(python, "-m", "pip", "install", "--disable-pip-version-check", *requirements)
        stamp.write_text(json.dumps(requirements))
    return python


def _call(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
