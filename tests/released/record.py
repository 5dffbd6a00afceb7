"""Stores one model of every kind and variant, with its answers. Each release runs this once:

python -m tests.released.record tests/released/stored-COMMIT
"""

import json
import pickle
import sys
import warnings
from datetime import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import opus
from multitree import MultiTreeClassifier, MultiTreeRegressor
from tests.modelfiles import samples

METHODS = ("predict", "predict_proba", "decision_function", "transform", "get_feature_names_out", "assign")
ATTRIBUTES = (
    *("classes_", "default_class_", "n_conditions_", "weights_", "intercept_", "slopes_", "rules_", "rules"),
    *("n_features_in_", "feature_names_in_", "feature_importances_", "fidelity_", "n_leaves_", "n_nodes_"),
    *("n_descents_", "n_openings_", "shrinkage_", "stop_reason_", "baseline", "notes", "upper_bound"),
)
FIGURES = ("conditions", "target", "value", "pos", "neg", "total_pos", "total_neg", "optimal", "mean", "std")
WARM = {"descents": "n_descents", "openings": "n_openings", "mean-descents": "n_descents"}


def table(start, stop):
    """The samples' table with three more types of column, then classes, two classes and numbers."""
    X, y = samples.table(start, stop)
    i = np.arange(start, stop)
    grades = ["low", "mid", "high", "top"]
    X["grade"] = pd.Categorical.from_codes(i * 3 % 13 % 4, grades, ordered=True)
    X["city"] = np.array(list("abcdefgh"), dtype=object)[i * 5 % 19 % 8]
    X["at"] = [time(hour) for hour in i * 7 % 29 % 24]
    either = (X["grade"] > "mid") & X["city"].isin(list("adf")) | (X["at"] > time(19))
    numbers = 3 * either + X["o'clock"].fillna(0) + 2 * (y == "late") + i * 11 % 7 / 10
    return X, y, either.to_numpy() ^ (i % 31 == 0), numbers.to_numpy()


def new_rows():
    X = table(400, 440)[0]
    X.loc[::7, "größe"], X.loc[::9, "day"], X.loc[::11, "grade"] = "XL", pd.NaT, None
    return X


def rows_for(name):
    X = new_rows()
    if "array" in name:
        return X[["o'clock", "member"]].to_numpy(float)
    return X.assign(label=0, w=1) if "named" in name else X


def models():
    X, y, flag, numbers = table(0, 300)
    w = 0.5 + np.arange(300) % 4 / 3
    named, array = X.assign(label=flag, w=w), X[["o'clock", "member"]].to_numpy(float)
    cover, boost, small = opus.CoverClassifier, opus.RuleBoostClassifier, {"max_depth": 4, "n_descents": 3}
    trees = MultiTreeClassifier(**small, warm_start=True).fit(X, y)
    means = MultiTreeRegressor(**small, warm_start=True).fit(X, numbers)
    openings = MultiTreeClassifier.as_published(n_openings=3, max_bins=4, warm_start=True)
    return {
        "cover": cover(ordered=False).fit(X, y),
        "cover-ordered": cover(ordered=True, objective=opus.MEstimate(4)).fit(X, y),
        "cover-target": cover(target=True).fit(X, flag),
        "cover-named": cover(class_weight={True: 2}).fit(named, "label", "w"),
        "cover-array": cover().fit(array, (y == "early").astype(np.int8)),
        "cover-empty": cover().fit(X, np.arange(300) * 7 % 37 < 3),
        "cover-intervals": cover().fit(X, pd.cut(numbers, 2)),
        "boost": boost(max_conditions=10).fit(X, flag),
        "boost-classes": boost(max_conditions=10).fit(X, y, w),
        "boost-named": boost(max_conditions=6, slopes=True).fit(named, "label", "w"),
        "boost-slopes": opus.RuleBoostRegressor(max_conditions=10, slopes=True).fit(X, numbers),
        "boost-array": opus.RuleBoostRegressor(max_conditions=4, slopes=True).fit(array, numbers),
        "features": opus.RuleFeatures(2, max_length=2).fit(X, y),
        "features-named": opus.RuleFeatures(2, max_length=2).fit(named, "label", "w"),
        "features-intervals": opus.RuleFeatures(1, max_length=1).fit(X, pd.cut(numbers, 2)),
        "features-mean": opus.RuleFeatures(2, max_length=2, objective="mean_shift").fit(X, numbers),
        "result": opus.search(X, flag, target=True, top_k=9, max_length=2, conditions="sets"),
        "result-mean": opus.search(X, numbers, objective="mean_shift", top_k=2, max_length=2),
        "segments": opus.segments(X.assign(label=flag), "label", max_length=2),
        "segments-mean": opus.segments(X, numbers, direction="both", max_length=2, sample_weight=w),
        "segments-between": opus.segments(
            X, numbers * X["member"] * flag + w, between=("member", False, True), max_length=2
        ),
        "descents": trees,
        "mean-descents": means,
        "openings": openings.fit(X, y),
        "multitree-named": MultiTreeClassifier(**small, class_weight={True: 2}).fit(named, "label", "w"),
        "multitree-intervals": MultiTreeClassifier(**small).fit(X, pd.cut(numbers, 2)),
        "archetype": trees.archetype(X),
        "archetype-regressor": means.archetype(X, max_leaves=5),
    }


def plain(value):
    if isinstance(value, opus.Rule):
        return {name: plain(getattr(value, name)) for name in FIGURES}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if type(value) in (list, tuple) or isinstance(value, list):
        return [plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def answers(name, model):
    """All that a user can ask of a model, as JSON values."""
    found = {a: plain(getattr(model, a)) for a in ATTRIBUTES if hasattr(model, a)}
    for method in filter(lambda method: hasattr(model, method), METHODS):
        found[method] = plain(getattr(model, method)(*() if "names" in method else (rows_for(name),)))
    if isinstance(model, opus.Segments):
        found["figures"] = json.loads(model.to_json())["segments"]
        found["parts"] = [[plain([*map(tuple, s.groups), *map(tuple, s.without)])] for s in model]
    if hasattr(model, "get_params"):
        found["parameters"] = {key: repr(value) for key, value in model.get_params().items()}
    return found | {"text": str(model)}


def grown_on(name, model, total=6):
    X, y, _, numbers = table(0, 300)
    return model.set_params(**{WARM[name]: total}).fit(X, numbers if "mean" in name else y)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, expected = Path(sys.argv[1]), {}
    folder.mkdir()
    for name, model in models().items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        if name in ("cover", "boost-slopes", "openings", "segments"):
            joblib.dump(model, folder / f"{name}.joblib")
        expected[f"{name}.pickle"] = answers(name, model)
        if hasattr(model, "save") and "intervals" not in name:
            model.save(folder / f"{name}.json")
            expected[f"{name}.json"] = answers(
                name.removesuffix("-named"), opus.load(folder / f"{name}.json")
            )
        if name in WARM:
            expected[f"{name}.grown"] = answers(name, grown_on(name, pickle.loads(pickle.dumps(model))))
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
