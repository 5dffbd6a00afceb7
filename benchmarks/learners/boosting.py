"""The sums of rules: accuracy against size, and the time of a fit beside LightGBM's.

python -m benchmarks.learners.boosting [--only accuracy|others|speed] [--peers FILE --chart PICTURE]
"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import opus
from benchmarks import datasets, generated
from benchmarks.learners.boosting_peers import CHARTED, Fitted, lightgbm, load, pick, score
from benchmarks.report import Report, require_data, table, timed

SIZES = (10, 30, 100, 200, 300)
MEAN = "regression, mean of 8"
TARGETS = [
    ("adult", "rule sum 30", 86.1),
    ("adult", "rule sum 100", 86.9),
    ("letter", "rule sum 100", 86.3),
    ("letter", "rule sum 300", 91.8),
    (MEAN, "rule sum 30", 68.4),
    (MEAN, "with slopes 30", 69.9),
    (MEAN, "rule sum 100", 73.6),
]
# No default was chosen on these.
OTHERS = [
    *(("large", name) for name in ("bank-marketing", "connect-4", "shuttle")),
    *(("numeric", name) for name in ("ring", "twonorm")),
    *(
        ("smiles", name)
        for name in ("08-heart-disease", "11-horse-colic-surgical", "21-thyroid-ann", "23-wine")
    ),
    *(("webb", name) for name in ("soybean", "vote")),
]
Scores = dict[str, dict[str, Any]]  # by set and learner: quality, size and seconds


def rule_sum(size: int | str, X: pd.DataFrame, y: np.ndarray, **settings: Any) -> Fitted:
    kind = pick(y, opus.RuleBoostClassifier, opus.RuleBoostRegressor)
    model = kind(max_conditions=size, progress=False, **settings).fit(X, y)
    return model.predict, model.n_conditions_


def cover(X: pd.DataFrame, y: np.ndarray) -> Fitted:
    model = opus.CoverClassifier(progress=False).fit(X, y)
    return model.predict, model.n_conditions_


def with_mean(found: Scores) -> Scores:
    sets = [found[name] for name in datasets.names("regression")]
    return found | {MEAN: {each: np.mean([one[each] for one in sets], axis=0) for each in sets[0]}}


def show(title: str, found: Scores) -> None:
    learners = list(dict.fromkeys(each for scores in found.values() for each in scores))
    cell = "{:.1f} / {:.0f} / {:.2f}".format
    lines = [[name, *(cell(*row[e]) if e in row else "" for e in learners)] for name, row in found.items()]
    table(f"{title}: accuracy or R squared, x 100 / size / CPU seconds", ["set", *learners], lines)


def accuracy(report: Report) -> Scores:
    plain = {f"rule sum {size}": partial(rule_sum, size) for size in SIZES}
    sloped = {f"with slopes {size}": partial(rule_sum, size, slopes=True) for size in SIZES[:3]}
    more = {"adult": sloped, "letter": {"thinned to 6": partial(rule_sum, 100, max_classes_per_rule=6)}}
    found = {}
    for name in (*CHARTED, *datasets.names("regression")):
        X, y = load("large" if name in CHARTED else "regression", name)
        learners = plain | more.get(name, sloped | {"auto": partial(rule_sum, "auto")})
        found[name] = {each: score(learner, X, y) for each, learner in learners.items()}
    show("Sums of rules", found := with_mean(found))
    for name, each, target in TARGETS:
        quality = found[name][each][0]
        report.check(f"{name}, {each}: {quality:.2f} (target {target})", quality >= target)
    best = max(scores[0] for each, scores in found["adult"].items() if each.startswith("rule sum"))
    report.check(f"adult, at the best size: {best:.2f} (target 87.2)", best >= 87.2)
    return found


def others(_: Report) -> None:
    learners = {
        "30": partial(rule_sum, 30),
        "auto": partial(rule_sum, "auto"),
        "Cover": cover,
        "LightGBM": lightgbm,
    }
    found = {
        name: {e: score(fit, *load(folder, name)) for e, fit in learners.items()} for folder, name in OTHERS
    }
    found["mean"] = {each: np.mean([row[each] for row in found.values()], axis=0) for each in learners}
    show("Other tables", found)


def speed(report: Report) -> None:
    sets = [("large", name) for name in (*CHARTED, "bank-marketing")]
    for folder, name in sets + [("regression", name) for name in datasets.names("regression")]:
        X, y = load(folder, name)
        runs = [[score(each, X, y)[2] for each in (partial(rule_sum, 30), lightgbm)] for _ in range(2)]
        report.compare(f"30 conditions on {name}", "LightGBM", *np.min(runs, axis=0), 1)
    X, y = generated.factors(20_000, 20)
    for name, settings in {"the defaults": {}, "all cuts proved": {"max_length": 2, "max_bins": 32}}.items():
        learners = partial(rule_sum, 30, **settings), lightgbm
        runs = [[timed(each, X, y.to_numpy())[1] for each in learners] for _ in range(5)]
        report.compare(f"30 conditions on 20,000 x 20, {name}", "LightGBM", *np.min(runs, axis=0), 2)


def draw(ours: Scores, peers: Scores, file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((12, 4.2), layout="constrained")
    families = ["rule sum", "with slopes", "CART", "FIGS", "Boomer", "linear", "EBM", "LightGBM"]
    for ax, name in zip(figure.subplots(1, 3), (*CHARTED, MEAN), strict=True):
        for i, family in enumerate(families):
            points = [point for each, point in (ours[name] | peers[name]).items() if each.startswith(family)]
            style = {"marker": "oo^vsDP*"[i], "color": f"C{i}", "linewidth": 2.5 if i < 2 else 1}
            ax.plot([p[1] for p in points], [p[0] for p in points], label=family, **style)
        ax.set(xscale="log", title=name, xlabel="conditions, splits or coefficients")
        ax.set_ylabel("R\u00b2 \u00d7 100" if name == MEAN else "accuracy, %")
        ax.grid(alpha=0.3)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=len(families))
    figure.savefig(file, dpi=90)


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, others, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--peers", type=Path, metavar="FILE", help="as boosting_peers wrote it")
    parser.add_argument("--chart", type=Path, metavar="PICTURE", help="draw accuracy against size")
    arguments = parser.parse_args()
    if arguments.chart and not (arguments.peers and arguments.only in (None, "accuracy")):
        parser.error("--chart needs --peers, and the part accuracy")
    with Report(strict=True, stand_ins=False) as report:
        require_data("regression")
        found = {name: part(report) for name, part in parts.items() if arguments.only in (None, name)}
        if arguments.peers:
            show("Peers", peers := with_mean(json.loads(arguments.peers.read_text())))
            if arguments.chart:
                draw(found["accuracy"], peers, arguments.chart)


if __name__ == "__main__":
    main()
