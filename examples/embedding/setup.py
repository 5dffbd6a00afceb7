"""A package that embeds opus: `python setup.py build_ext --inplace`, then `python run.py`."""

from Cython.Build import cythonize
from setuptools import setup

import opus

setup(
    name="opus-embedding-example",
    py_modules=[],
    ext_modules=cythonize("embedded.pyx", include_path=[opus.get_include()], build_dir="build"),
)
