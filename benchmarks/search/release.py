"""The release, built from git in an environment of its own: `python -m benchmarks.search.release`."""

import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.report import ROOT, Skipped

COMMIT = "b5024f4"
FOLDER = Path(os.environ.get("OPUS_RELEASE", ROOT / "build" / "release")).absolute()
# It gets the versions that are installed here, so that a difference in time is not theirs.
SHARED = {
    *("numpy", "pandas", "pyarrow", "narwhals", "scipy", "scikit-learn", "joblib", "tqdm"),
    *("dask", "distributed", "cython", "setuptools"),
}


def python() -> Path:
    """Its interpreter. The first call builds it; later ones only follow our versions of SHARED."""
    interpreter = FOLDER / ("Scripts" if os.name == "nt" else "bin") / "python"
    install = interpreter, "-I", "-m", "pip", "install", "--disable-pip-version-check", "--no-compile"
    installed = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
    wanted = {
        "commit": COMMIT,
        "pins": [f"{name}=={installed[name]}" for name in sorted(SHARED & set(installed))],
    }
    stamp = FOLDER / "installed.json"
    found = json.loads(stamp.read_text()) if stamp.exists() else {}
    if found.get("commit") != COMMIT:
        with tempfile.TemporaryDirectory() as temporary:
            source = Path(temporary, "release.tar")
            _call("git", "-C", ROOT, "archive", "--prefix=release/", "--output", source, COMMIT)
            print(f"building the release {COMMIT} in {FOLDER}, which takes a few minutes", flush=True)
            _call(sys.executable, "-m", "venv", FOLDER)
            _call(*install, "cython", "setuptools>=77.0.3", *wanted["pins"])
            _call(*install, "--no-build-isolation", source)
    elif found != wanted:
        _call(*install, *wanted["pins"])
    stamp.write_text(json.dumps(wanted))
    return interpreter


def _call(*command: str | Path) -> None:
    # Under our PYTHONPATH, the build could cimport this checkout's declarations.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    try:
        subprocess.run(command, check=True, capture_output=True, text=True, env=environment)
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        reason = getattr(error, "stderr", str(error)).strip()[-500:]
        raise Skipped(f"the release {COMMIT} cannot be built: {reason}") from None


if __name__ == "__main__":
    print(python())
