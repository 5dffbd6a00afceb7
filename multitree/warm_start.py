"""What a warm start must find unchanged, and the growth so far as a payload, which pickles carry."""

import zlib
from typing import Any

import numpy as np

from multitree._engine.suspended import FORGETTINGS, SELECTIONS, SPLIT_DTYPE, SuspendedSplits
from multitree.growth import UNLIMITED, EncodedRows, FirstFit, GrowthState
from multitree.model import MeanModel, Model
from opus.data.schema import Schema
from opus.modelfile.fields import Fields, plain

# A warm start may change the budget, but none of these.
_SHAPING = (
    "growth", "max_features", "random_splits", "min_samples_split", "max_depth", "selection", "forgetting",
    "min_weight_fraction_leaf",
)  # fmt: skip


def describe_fit(parameters: dict[str, Any], rows: EncodedRows, best_cuts: bool) -> FirstFit:
    """Checksums stand for the rows and their schema, whose values a fitted model must not keep."""
    arrays = (rows.table.codes, rows.y, rows.weights)
    return FirstFit(
        {name: plain(parameters.get(name)) for name in _SHAPING},
        zlib.crc32(repr(rows.table.schema.to_dict()["columns"]).encode()),
        [array is None or zlib.crc32(np.ascontiguousarray(array).data) for array in arrays],
        best_cuts,
    )


def check_unchanged(growth: GrowthState, fit: FirstFit, schema: Schema, same_classes: bool) -> None:
    for name, value in growth.first_fit.shaping.items():
        if fit.shaping[name] != value:
            raise ValueError(f"warm_start cannot change {name}, which was {value!r}")
    if fit != growth.first_fit or not same_classes:
        raise ValueError("warm_start needs the same rows, labels, weights and cuts as the first fit")
    if growth.suspended:
        n_codes = np.array([column.n_codes for column in schema.columns])
        splits = growth.suspended.arguments()[-1]
        if (splits["cut"] >= n_codes[splits["column"]] - 1).any():
            raise ValueError("a suspended split names a cut that its column lacks; fit with warm_start=False")


def write_growth(growth: GrowthState) -> dict[str, Any]:
    """The structure is left out, since it is the model's."""
    return {
        "seed": growth.seed,
        "gains": growth.gains,
        "n_trees": growth.n_trees,
        "shrinkage": growth.shrinkage,
        "suspended": None if growth.suspended is None else _write_suspended(growth.suspended),
        **growth.first_fit._asdict(),
    }


def read_growth(fields: Fields, model: Model | MeanModel) -> GrowthState:
    shaping = fields.child("shaping")
    first_fit = FirstFit(
        {name: shaping.raw(name) for name in _SHAPING},
        fields.integer("schema_checksum"),
        fields.items("checksums"),
        fields.flag("best_cuts"),
    )
    return GrowthState(
        first_fit,
        fields.integer("seed"),
        fields.array("gains", np.float64, (len(model.schema.columns),)),
        None if fields.is_null("suspended") else _read_suspended(fields.child("suspended"), model),
        model.structure,
        fields.integer("n_trees", 1, UNLIMITED),
        None if fields.is_null("shrinkage") else fields.number("shrinkage", 0),
    )


def _write_suspended(suspended: SuspendedSplits) -> dict[str, Any]:
    *scalars, splits = suspended.arguments()
    payload = dict(zip(("selection", "forgetting", "state", "now"), scalars, strict=True))
    return payload | {name: splits[name].copy() for name in SPLIT_DTYPE.names or ()}


def _read_suspended(fields: Fields, model: Model | MeanModel) -> SuspendedSplits:
    """Cuts are in the codes of the training schema, so `check_unchanged` bounds them."""
    priority = fields.array("priority", np.float64)
    splits = np.empty(len(priority), SPLIT_DTYPE)
    splits["priority"] = priority
    splits["node"] = fields.array("node", np.int32, splits.shape, 0, model.structure.n_nodes - 1)
    splits["column"] = fields.array("column", np.int32, splits.shape, 0, len(model.schema.columns) - 1)
    splits["cut"] = fields.array("cut", np.int32, splits.shape, -1)
    splits["gain"] = fields.array("gain", np.float32, splits.shape)
    criteria = fields.text("selection", SELECTIONS), fields.text("forgetting", FORGETTINGS)
    return SuspendedSplits(*criteria, fields.integer("state", 0, 2**64 - 1), fields.number("now"), splits)
