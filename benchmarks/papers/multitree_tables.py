"""The paper's Tables 2 to 6 beside ours: python -m benchmarks.papers.multitree_tables [--repeats N]"""

import argparse

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks.learners.multitree_common import accuracy, folds, paper_tables
from benchmarks.papers import multitree_printed as printed
from benchmarks.report import Report, geometric_mean, table, timed
from multitree import MultiTreeClassifier

SELECTIONS = [(s, "none") for s in ("bottom", "rival_absolute", "random", "rival_ratio", "topmost")]
FORGETTINGS = [("random", f) for f in ("none", "constant", "log", "log_depth")]
OTHERS = [(s, "none") for s in ("rival_ratio_depth", "random_depth", "discrepancy")]
OTHERS_REPEATS = 2  # the paper has no figures for these, and they take as long as all the rest
Setting = tuple[str, str]
Results = dict[Setting, np.ndarray]  # per set: accuracy, seconds, bytes, suspended splits


def measure(X: pd.DataFrame, y: np.ndarray, setting: Setting, repeats: int) -> np.ndarray:
    figures = []
    for seed, (train, test) in enumerate(folds(len(y), repeats)):
        model = MultiTreeClassifier.as_published(*setting, random_state=seed, progress=False)
        seconds = timed(model.fit, X.iloc[train], y[train])[1]
        score = accuracy(model.predict(X.iloc[test]), y[test])
        figures.append((score, seconds, model.n_bytes_, model.n_suspended_))
    return np.array(figures)


def beside(
    title: str, names: list[str], header: list[str], ours: np.ndarray, paper: tuple, digits: int
) -> None:
    ours = np.vstack([ours, geometric_mean(ours)])
    lines = [
        [name, *(f"{a:.{digits}f} ({b:.2f})" for a, b in zip(mine, theirs, strict=True))]
        for name, mine, theirs in zip([*names, "geometric mean"], ours, paper, strict=True)
    ]
    table(f"{title}: ours (the paper's)", ["set", *header], lines)


def show_tables(names: list[str], results: Results) -> None:
    for number, settings, part, by in ((2, SELECTIONS, 0, "selection"), (4, FORGETTINGS, 1, "forgetting")):
        ours, header = np.stack([results[s] for s in settings], axis=1), [s[part] for s in settings]
        for offset, what in enumerate(("accuracy", "CPU seconds per fit")):
            paper = getattr(printed, f"TABLE_{number + offset}")
            beside(
                f"Table {number + offset}, {what} by {by}",
                names,
                header,
                ours[..., offset],
                paper,
                2 + offset,
            )

    lines = []
    for name, paper in printed.TABLE_6.items():
        sizes = [results[setting][names.index(name), 2] / 1024 for setting in FORGETTINGS]
        pairs = zip(sizes, paper, strict=True)
        lines.append([name, *(f"{a:,.0f}, {a / sizes[0]:.1%} ({b:,}, {b / paper[0]:.1%})" for a, b in pairs)])
    table(
        "Table 6, kilobytes by forgetting: ours (the paper's)", ["set", *(f for _, f in FORGETTINGS)], lines
    )


def show_criteria(by_fold: dict[Setting, np.ndarray]) -> None:
    """Every criterion, on the folds that all have run."""
    n_folds, lines = by_fold[OTHERS[0]].shape[1], []
    for setting in SELECTIONS + OTHERS:
        score, seconds, size = geometric_mean(by_fold[setting][:, :n_folds, :3].mean(axis=1))
        lines.append([setting[0], f"{score:.2f}", f"{seconds:.3f}", f"{size / 1024:,.0f}"])
    table(
        f"Geometric means over {n_folds} folds", ["selection", "accuracy", "CPU seconds", "kilobytes"], lines
    )


def check_targets(report: Report, names: list[str], results: Results) -> None:
    paper = dict(zip(SELECTIONS + FORGETTINGS, printed.TABLE_2[-1] + printed.TABLE_4[-1], strict=True))
    for setting, theirs in paper.items():
        gap = geometric_mean(results[setting][:, 0]) - theirs
        report.check(f"{', '.join(setting)}: {gap:+.2f} from the paper (target: within 1)", abs(gap) <= 1)
    for name in printed.TABLE_6:
        log, none = (results["random", forgetting][names.index(name)] for forgetting in ("log", "none"))
        for what, i in (("the whole model", 2), ("the suspended splits", 3)):
            share = log[i] / none[i]
            report.check(f"log forgetting on {name}, {what}: {share:.1%} (target: 30%)", share <= 0.3)


def main(report: Report) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10, help="of 10-fold cross-validation")
    repeats = parser.parse_args().repeats
    sets, by_fold = list(paper_tables()), {}
    for setting in tqdm(dict.fromkeys(SELECTIONS + FORGETTINGS + OTHERS), disable=None, leave=False):
        n = min(repeats, OTHERS_REPEATS) if setting in OTHERS else repeats
        by_fold[setting] = np.array([measure(X, y, setting, n) for _, X, y in sets])
    names, results = [name for name, _, _ in sets], {s: found.mean(axis=1) for s, found in by_fold.items()}
    show_tables(names, results)
    show_criteria(by_fold)
    check_targets(report, names, results)


if __name__ == "__main__":
    with Report(strict=True, stand_ins=False) as report:
        main(report)
