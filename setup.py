"""Builds one extension per .pyx file. OPUS_SANITIZE=1 adds bounds checks, AddressSanitizer and UBSan."""

import multiprocessing
import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SANITIZE = os.environ.get("OPUS_SANITIZE") == "1"
BUILD = "build/sanitize" if SANITIZE else "build"
JOBS = os.cpu_count() or 1
SHARED = "opus._cython_runtime"
KERNELS = Path("opus/_kernels")

if sys.platform == "win32":
    compile_args, link_args = ["/O2", "/std:c++17"], []
else:
    # Fused multiply-add would make values, and so the winner of a tie, depend on the CPU.
    compile_args, link_args = ["-O3", "-g0", "-ffp-contract=off"], []
    compile_args += ["-Wno-sign-compare", "-Wno-unused-function"]  # Cython's own code draws both.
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


class BuildExtensions(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        if self.editable_mode:
            # Left to itself, each editable install compiles everything again in a temporary folder.
            self.build_lib = f"{BUILD}/lib.{sysconfig.get_platform()}-{sys.implementation.cache_tag}"


def extensions() -> list[Extension]:
    sources = [path for package in ("opus", "multitree") for path in sorted(Path(package).rglob("*.pyx"))]
    # Cython's memoryview code is compiled once, not into each extension: that halves the time of a build.
    shared = Extension(SHARED, [], extra_compile_args=compile_args, extra_link_args=link_args)
    return cythonize(
        [shared, *map(extension, sources)],
        shared_utility_qualified_name=SHARED,
        build_dir=f"{BUILD}/cython",
        # Elsewhere a worker process would start by running this file again.
        nthreads=JOBS if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": not SANITIZE,
        },
    )


setup(
    ext_modules=extensions(),
    cmdclass={"build_ext": BuildExtensions},
    options={"build": {"build_base": BUILD}, "build_ext": {"parallel": JOBS}},
)
