"""Cover's accuracy and size beside JRip, PART and wittgenstein, on the same folds.

python -m benchmarks.learners.cover [--only small|adult|large] [--cache FOLDER]
"""

import argparse
import json
import sys
import time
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


def load_small(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """For every learner, a column is numeric if it holds more than 6 distinct values, all numbers."""
    folder = "webb" if name in datasets.names("webb") else "smiles"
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
    X_train, y_train = X.iloc[train], y.iloc[train]
    model = opus.CoverClassifier(progress=False, **settings)
    start = time.process_time()
    model.fit(X_train, y_train)
    seconds = time.process_time() - start
    return Score(100 * model.score(X.iloc[test], y.iloc[test]), model.n_conditions_, seconds)


OURS = {
    "Cover": partial(cover, {}),
    "Cover, compact": partial(cover, {"condition_cost": 0.5}),
    "Cover, unordered": partial(cover, {"ordered": False}),
}


def table(rows: dict[str, dict[str, Score]], timed: bool) -> None:
    """Each cell is accuracy / conditions, and if `timed`, / seconds."""
    cell = "{0:.1f} / {1:.1f}" + " / {2:.2f}" * timed
    cells = {row: {name: cell.format(*score) for name, score in found.items()} for row, found in rows.items()}
    print(pd.DataFrame(cells).T.to_string(), end="\n\n", flush=True)


def mean(rows: list[dict[str, Score]]) -> dict[str, Score]:
    return {learner: Score(*np.mean([row[learner] for row in rows], axis=0)) for learner in rows[0]}


def verdict(claim: str, met: bool) -> bool:
    print(f"{'met' if met else 'MISSED'}: {claim}")
    return met


def small(scores: Scores) -> bool:
    print("Small sets, 5 folds: accuracy % / conditions")
    rows = {name: scores(small_score, name) for name in TUNING + HELD_OUT}
    for title, names in (("TUNING", TUNING), ("HELD OUT", HELD_OUT), ("ALL", TUNING + HELD_OUT)):
        rows[title] = mean([rows[name] for name in names])
    table(rows, timed=False)
    print(
        "CPU seconds per fit:",
        ", ".join(f"{name} {score.seconds:.2f}" for name, score in rows["ALL"].items()),
    )
    targets = {"Cover": (80.0, 40), "Cover, compact": (77.5, 13)}
    return all([reaches(name, rows["ALL"][name], *target) for name, target in targets.items()])


def adult(scores: Scores) -> bool:
    print("adult, 80/20: accuracy % / conditions / CPU seconds to fit")
    found = scores(large_score, "adult")
    table({"adult": found}, timed=True)
    met = reaches("Cover", found["Cover"], 85.0, 65)
    if "JRip" in found:
        ratio = found["JRip"].seconds / found["Cover"].seconds
        met &= verdict(f"fitted {ratio:.1f} times faster than JRip (target: 5)", ratio >= 5)
    return met


def large(_: Scores) -> bool:
    print("Large sets, 80/20, Cover alone: accuracy % / conditions / CPU seconds to fit")
    table({name: {"Cover": large_score(OURS["Cover"], name)} for name in datasets.names("large")}, timed=True)
    return True


def reaches(name: str, score: Score, accuracy: float, conditions: int) -> bool:
    claim = f"{name}: {score.accuracy:.2f}% with {score.conditions:.1f} conditions"
    met = score.accuracy >= accuracy and score.conditions <= conditions
    return verdict(f"{claim} (target: {accuracy}% with {conditions})", met)


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="keep the peers' results between runs")
    arguments = parser.parse_args()
    if not datasets.DATA.is_dir():
        parser.error(datasets.MISSING)
    return arguments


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


def main() -> int:
    parts = {part.__name__: part for part in (small, adult, large)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=parts, help="run one part")
    arguments = parse(parser)
    scores = partial(score_all, OURS, cover_peers.installed(), arguments.cache)
    met = [part(scores) for name, part in parts.items() if arguments.only in (None, name)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
