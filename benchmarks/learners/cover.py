"""Cover's accuracy and size beside JRip, PART and wittgenstein, on the same folds.

python -m benchmarks.learners.cover [--only small|adult|large] [--cache FOLDER]
"""

import argparse
import json
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split

import opus
from benchmarks import datasets
from benchmarks.learners import cover_peers
from benchmarks.learners.cover_peers import Learner, Score
from benchmarks.report import Report, table, timed

Measure = Callable[[Learner, str], Score]
Scores = Callable[[Measure, str], dict[str, Score]]  # of every learner on one set

# The defaults were chosen by accuracy on TUNING, with other folds; HELD_OUT was set aside beforehand.
# docs/cover.md says what was seen of it.
TUNING = [
    *("breast-cancer", "primary-tumor", "soybean", "tic-tac-toe", "monk2"),
    *("01-balance-scale", "06-dermatology", "09-hepatitis", "17-new-thyroid"),
]
HELD_OUT = [
    *("vote", "lymphography", "wisconsin", "audiology"),
    *("05-cmc", "08-heart-disease", "11-horse-colic-surgical", "23-wine"),
]
REAL = datasets.DATA.is_dir()
LARGE = "adult" if REAL else "generated-mixed"


def load_small(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """For every learner, a column is numeric if it holds more than 6 distinct values, all numbers."""
    folder = "webb" if name in datasets.available("webb") else "smiles"
    if not REAL:
        return datasets.load(folder, name)
    frame = pd.read_csv(datasets.path(folder, name), dtype=str, na_values=["?"], keep_default_na=False)
    X, y = frame.iloc[:, :-1].copy(), frame.iloc[:, -1]
    for column, text in X.items():
        numbers = pd.to_numeric(text, errors="coerce")
        if numbers.count() == text.count() and numbers.nunique() > 6:
            X[column] = numbers
    return X, y


def small_score(learner: Learner, name: str) -> Score:
    X, y = load_small(name)
    with warnings.catch_warnings(action="ignore"):  # some classes have fewer rows than there are folds
        folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    return Score(*np.mean([learner(X, y, train, test) for train, test in folds], axis=0))


def large_score(learner: Learner, name: str) -> Score:
    X, y = datasets.load("large", name)
    return learner(X, y, *train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0))


def cover(settings: dict, X: pd.DataFrame, y: pd.Series, train: np.ndarray, test: np.ndarray) -> Score:
    model, seconds = timed(opus.CoverClassifier(progress=False, **settings).fit, X.iloc[train], y.iloc[train])
    return Score(100 * model.score(X.iloc[test], y.iloc[test]), model.n_conditions_, seconds)


OURS = {
    "Cover": partial(cover, {}),
    "Cover, compact": partial(cover, {"condition_cost": 0.5}),
    "Cover, unordered": partial(cover, {"ordered": False}),
}


def show_scores(title: str, rows: dict[str, dict[str, Score]]) -> None:
    cell = "{:.1f} / {:.1f} / {:.2f}"
    lines = [[name, *(cell.format(*score) for score in found.values())] for name, found in rows.items()]
    table(
        f"{title}: accuracy % / conditions / CPU seconds to fit", ["set", *next(iter(rows.values()))], lines
    )


def mean(rows: list[dict[str, Score]]) -> dict[str, Score]:
    return {learner: Score(*np.mean([row[learner] for row in rows], axis=0)) for learner in rows[0]}


def small(report: Report, scores: Scores) -> None:
    names = TUNING + HELD_OUT if REAL else datasets.available("webb") + datasets.available("smiles")
    rows = {name: scores(small_score, name) for name in names}
    groups = {"TUNING": TUNING, "HELD OUT": HELD_OUT} if REAL else {}
    for title, group in (groups | {"ALL": names}).items():
        rows[title] = mean([rows[name] for name in group])
    show_scores("Small sets, 5 folds", rows)
    reaches(report, "Cover, small sets", rows["ALL"]["Cover"], 80.0, 40)
    reaches(report, "Cover, compact, small sets", rows["ALL"]["Cover, compact"], 77.5, 13)


def adult(report: Report, scores: Scores) -> None:
    found = scores(large_score, LARGE)
    show_scores("80/20", {LARGE: found})
    reaches(report, "Cover, adult", found["Cover"], 85.0, 65)
    if "JRip" in found:
        report.compare(f"fitting Cover to {LARGE}", "JRip", found["Cover"].seconds, found["JRip"].seconds, 5)


def large(_: Report, __: Scores) -> None:
    rows = {name: {"Cover": large_score(OURS["Cover"], name)} for name in datasets.available("large")}
    show_scores("Large sets, 80/20", rows)


def reaches(report: Report, name: str, score: Score, accuracy: float, conditions: int) -> None:
    if not REAL:
        report.skip(f"{name}: its target of accuracy is for the real data")
        return
    found = f"{name}: {score.accuracy:.2f}% with {score.conditions:.1f} conditions"
    met = score.accuracy >= accuracy and score.conditions <= conditions
    report.check(f"{found} (target: {accuracy}% with {conditions})", met)


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="keep the peers' results between runs")
    return parser.parse_args()


def score_all(
    ours: dict[str, Learner], peers: dict[str, Learner], cache: Path | None, measure: Measure, name: str
) -> dict[str, Score]:
    scores = {each: measure(learner, name) for each, learner in ours.items()}
    for each, learner in peers.items():
        kept = cache and cache / f"{each} on {name}.json"
        scores[each] = (
            Score(*json.loads(kept.read_text())) if kept and kept.exists() else measure(learner, name)
        )
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(scores[each]))
    return scores


def main() -> None:
    parts = {part.__name__: part for part in (small, adult, large)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=parts, help="run one part")
    arguments = parse(parser)
    with Report(strict=True) as report:
        scores = partial(score_all, OURS, cover_peers.installed(report), arguments.cache)
        for name, part in parts.items():
            if arguments.only in (None, name):
                part(report, scores)


if __name__ == "__main__":
    main()
