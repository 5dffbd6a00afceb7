"""Builds one extension per .pyx file. OPUS_SANITIZE=1 adds bounds checks, AddressSanitizer and UBSan."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SANITIZE = os.environ.get("OPUS_SANITIZE") == "1"
KERNELS = Path("opus/_kernels")

if sys.platform == "win32":
    compile_args, link_args = ["/O2", "/std:c++17"], []
else:
    # Fused multiply-add would make values, and so the winner of a tie, depend on the CPU.
    compile_args, link_args = ["-O3", "-g0", "-ffp-contract=off"], []
    if SANITIZE:
        link_args = ["-fsanitize=address,undefined", "-fno-sanitize-recover=undefined"]
        compile_args += ["-O1", "-g1", "-fno-omit-frame-pointer", "-fno-wrapv", *link_args]


def extension(source: Path) -> Extension:
    name = ".".join(source.with_suffix("").parts)
    # The kernels are linked into one extension, so that the choice among them has one owner.
    owns_kernels = name == "opus._bitset"
    return Extension(
        name,
        [source.as_posix(), *(path.as_posix() for path in sorted(KERNELS.glob("*.c")) if owns_kernels)],
        depends=[path.as_posix() for path in sorted(KERNELS.glob("*.h"))],
        include_dirs=[KERNELS.as_posix()],
        extra_compile_args=compile_args,
        extra_link_args=link_args,
    )


setup(
    ext_modules=cythonize(
        [
            extension(path)
            for package in ("opus", "multitree")
            for path in sorted(Path(package).rglob("*.pyx"))
        ],
        build_dir="build/sanitize" if SANITIZE else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
