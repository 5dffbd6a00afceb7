"""A `Model` in a model file. Compiled code trusts a structure, so every index is checked here."""

from typing import Any

import numpy as np

from multitree._structure import Structure, from_arrays
from multitree.model import MAX_TARGET, MeanModel, Model
from opus.data.schema import NominalColumn, Schema
from opus.modelfile.fields import Fields, pack_labels

_MULTIWAY = -1
_MAX_COUNT = 1e200  # sums of such counts stay finite


def write_model(model: Model | MeanModel) -> dict[str, Any]:
    written = {
        "schema": model.schema.to_dict(),
        "structure": model.structure.to_arrays(),
        "shrinkage": model.shrinkage,
    }
    if isinstance(model, Model):
        written |= {"classes": pack_labels(model.classes), "smoothing": model.smoothing}
    return written


def read_model(fields: Fields, has_classes: bool) -> Model | MeanModel:
    schema, shrinkage = Schema.from_dict(fields.raw("schema")), fields.number("shrinkage", 0)
    if not has_classes:
        return MeanModel(schema, _read_structure(fields.child("structure"), schema, None), shrinkage)
    classes = fields.labels("classes")
    smoothing = None if fields.is_null("smoothing") else fields.number("smoothing", 0, _MAX_COUNT)
    structure = _read_structure(fields.child("structure"), schema, len(classes))
    return Model(schema, structure, shrinkage, classes=classes, smoothing=smoothing)


def _read_structure(fields: Fields, schema: Schema, n_classes: int | None) -> Structure:
    n_labels, least = (2, -_MAX_COUNT) if n_classes is None else (n_classes, 5e-324)
    node = fields.array("node", np.int32, low=0)
    code = fields.array("code", np.int32, low=0)
    label = fields.array("label", np.int32, low=0, high=n_labels - 1)
    arrays = {
        "node": node,
        "column": fields.array("column", np.int32, node.shape, 0, len(schema.columns) - 1),
        "low": fields.array("low", np.int32, node.shape, _MULTIWAY),
        "high": fields.array("high", np.int32, node.shape, _MULTIWAY),
        "n_branches": fields.array("n_branches", np.int32, node.shape, 2),
        "weight": fields.array("weight", np.int32, node.shape, 1),
        "code": code,
        "n_tallies": fields.array("n_tallies", np.int32, code.shape, 0, n_labels),
        "label": label,
        "count": fields.array("count", np.float64, label.shape, least, _MAX_COUNT),
    }
    _check_links(fields, arrays)
    _check_tests(fields, arrays, schema)
    _check_tallies(fields, arrays)
    if n_classes is None:
        _check_means(fields, arrays)
    return from_arrays(arrays)


def _check_links(fields: Fields, arrays: dict[str, np.ndarray]) -> None:
    """Node 0 is the root, and each split's branches are the next nodes. Backward links admit no cycle."""
    n_branches = arrays["n_branches"].astype(np.int64)
    fields.require(n_branches.sum() + 1 == len(arrays["code"]), "n_branches", "one per node but the root")
    first_child = 1 + np.cumsum(n_branches) - n_branches
    fields.require((arrays["node"] < first_child).all(), "node", "before the branches of its split")


def _check_tests(fields: Fields, arrays: dict[str, np.ndarray], schema: Schema) -> None:
    low, high, n_branches = arrays["low"], arrays["high"], arrays["n_branches"]
    nominal = np.array([isinstance(column, NominalColumn) for column in schema.columns])[arrays["column"]]
    n_codes = np.array([column.n_codes for column in schema.columns])[arrays["column"]]
    multiway = low == _MULTIWAY
    is_cut = ~multiway & (low <= 1) & (low <= high) & (high < n_codes - 1)
    is_value = (low == high) & (high < n_codes)
    fields.require(np.where(nominal, is_value, is_cut).all(), "high", "a value or a cut of its column")
    fields.require((multiway | (n_branches == 2)).all(), "n_branches", "2 unless the split is multiway")

    above = np.repeat(np.arange(len(low)), n_branches)
    code = arrays["code"][1:]
    fields.require((code < n_codes[above]).all(), "code", "a code of its split's column")
    siblings = multiway[above[1:]] & (above[1:] == above[:-1])
    fields.require((np.diff(code)[siblings] > 0).all(), "code", "ascending among a split's branches")


def _check_tallies(fields: Fields, arrays: dict[str, np.ndarray]) -> None:
    n_tallies = arrays["n_tallies"]
    fields.require(n_tallies.sum(dtype=np.int64) == len(arrays["label"]), "n_tallies", "one per label in all")
    needed = np.ones(len(n_tallies), dtype=bool)
    needed[arrays["node"]] = False
    needed[arrays["node"][arrays["low"] == _MULTIWAY]] = needed[0] = True
    fields.require(n_tallies[needed].all(), "n_tallies", "above 0 at the root, leaves and multiway splits")


def _check_means(fields: Fields, arrays: dict[str, np.ndarray]) -> None:
    in_pairs = (arrays["n_tallies"] != 1).all() and (arrays["label"].reshape(-1, 2) == (0, 1)).all()
    fields.require(in_pairs, "label", "0 and 1 for each node with tallies")
    weights, sums = arrays["count"].reshape(-1, 2).T
    is_mean = (weights > 0) & (abs(sums) <= 2 * MAX_TARGET * weights)
    fields.require(is_mean.all(), "count", f"a weight and a sum whose ratio is within {MAX_TARGET:g}")
