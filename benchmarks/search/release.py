"""The release, built in place from git with this interpreter: `python -m benchmarks.search.release`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.report import ROOT, Skipped

COMMIT = "29d7544"
FOLDER = Path(os.environ.get("OPUS_RELEASE", ROOT / "build" / COMMIT)).absolute()


def home() -> Path:
    """The folder that holds its `opus`. The first call builds it."""
    if not (FOLDER / "opus").is_dir():
        FOLDER.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER.parent) as temporary:
            archive, tree = Path(temporary, "release.tar"), Path(temporary, "release")
            _call(ROOT, "git", "archive", "--prefix=release/", "--output", archive, COMMIT)
            _call(temporary, "tar", "-xf", archive)
            print(f"building the release {COMMIT} in {FOLDER}, which takes a few minutes", flush=True)
            _call(tree, sys.executable, "setup.py", "build_ext", "--inplace")
            tree.rename(FOLDER)
    return FOLDER


def _call(folder: str | Path, *command: str | Path) -> None:
    # Under our PYTHONPATH, the build could cimport this checkout's declarations.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    try:
        subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True, env=environment)
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        reason = getattr(error, "stderr", str(error)).strip()[-500:]
        raise Skipped(f"the release {COMMIT} cannot be built: {reason}") from None


if __name__ == "__main__":
    print(home())
