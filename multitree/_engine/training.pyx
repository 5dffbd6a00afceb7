# distutils: language = c++
"""The encoded table, laid out for growth."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals

from multitree._engine.router cimport codes_of

import numpy as np


@cython.final
cdef class TrainingSet:
    """Rows sorted by their labels, which are numbers if `n_classes` is None. Read-only, so threads share it.

    Rows of zero weight are dropped.
    """

    def __init__(self, codes, n_codes, nominal, labels, n_classes, weights):
        self.arguments = codes, n_codes, nominal, labels, n_classes, weights
        self.n_columns, self.n_classes = len(codes), n_classes or 1
        self.numeric, self.weighted = n_classes is None, weights is not None
        self.n_codes, self.nominal = np.array(n_codes, np.int32), np.array(nominal, np.uint8)
        keys = labels if self.numeric else labels.astype(np.min_scalar_type(self.n_classes))
        order = np.argsort(keys, kind="stable")
        if self.weighted:
            order = order[weights[order] > 0]
            self.weights = weights[order]
        if len(order) >= 2**31:
            raise ValueError(f"a multi-tree learns from fewer than 2**31 rows, not {len(order):,}")
        self.n_rows = len(order)
        self.total = weights.sum() if self.weighted else self.n_rows
        if self.numeric:
            self.targets = labels[order]
        else:
            self.labels = labels[order].astype(np.int32)
            self.class_end = np.bincount(self.labels, minlength=self.n_classes).cumsum(dtype=np.int32)
        self.array = np.empty((self.n_columns, self.n_rows), codes.dtype)
        self.codes = codes_of(self.array)
        for column in range(self.n_columns):
            PyErr_CheckSignals()
            codes[column].take(order, out=self.array[column], mode="clip")  # "raise" would buffer

    def __reduce__(self):
        return TrainingSet, self.arguments
