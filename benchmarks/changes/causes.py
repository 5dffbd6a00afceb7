"""How often `opus.changes` finds the planted causes of a change, beside the best single column.

python -m benchmarks.changes.causes [--seeds 3 7] [--strict]
"""

import argparse
import runpy
from typing import Any

import numpy as np

import opus
from benchmarks import datasets
from benchmarks.report import Report, Skipped, require_close, table
from opus.conditions import cover_of

PLANTED = datasets.DATA.parent / "changes" / "planted.py"
EXPLAINED = 0.67  # of the change: what the baseline's values must add up to
Answers = list[tuple[np.ndarray, str]]


def ours(case: Any, columns: list[str]) -> Answers:
    per = None if case.denominator == "one" else case.denominator
    rows = case.table[[*columns, "period", case.numerator, *([per] if per else [])]]
    found = opus.changes(rows, case.numerator, between=("period", 0, 1), per=per, total=not case.denominator)
    require_close("the parts", sum(cause.contribution for cause in found) + found.rest, found.change)
    return [(cover_of(cause.conditions, rows), cause.kind) for cause in found]


def best_column(case: Any, columns: list[str]) -> Answers:
    """The fewest values of one column that make up most of the change, if that is two standard errors.

    A value's kind is that of the larger part of its contribution. Numbers are taken by quartile.
    """
    after = case.table["period"].to_numpy() == 1
    periods = np.array([~after, after])
    tops = periods * case.table[case.numerator].to_numpy(float)
    sizes = periods * case.table[case.denominator].to_numpy(float) if case.denominator else periods * 1.0
    if case.denominator:
        tops, sizes = (each / sizes.sum(axis=1, keepdims=True) for each in (tops, sizes))
    metric = tops.sum(axis=1) * bool(case.denominator)
    change = tops[1].sum() - tops[0].sum()
    if change**2 < 4 * np.sum((tops - metric[:, None] * sizes) ** 2):
        return []
    options = []
    for name in columns:
        values = case.table[name]
        codes = (values.rank(pct=True) * 3.999 // 1 if values.dtype.kind in "if" else values).factorize()[0]
        top, size = (np.array([np.bincount(codes, line) for line in each]) for each in (tops, sizes))
        rates = top / np.maximum(size, 1e-300)
        rates = np.where(size > 0, rates, rates[::-1])
        by_rate = size.mean(axis=0) * (rates[1] - rates[0]) / change
        by_mix = (size[1] - size[0]) * (rates.mean(axis=0) - metric.mean()) / change
        order = np.argsort(-(by_rate + by_mix))
        shares = np.cumsum((by_rate + by_mix)[order])
        last = np.argmax(shares >= EXPLAINED)
        answers = [(codes == v, "rate" if by_rate[v] > by_mix[v] else "mix") for v in order[: last + 1]]
        options.append((last, -shares[last], answers))
    return min(options, key=lambda option: option[:2])[2]


def figures(scores: np.ndarray) -> list[float]:
    """The share of causes found, the false ones a table, and the share of tables without one that got one."""
    found, false, missed = scores.reshape(-1, 3).T
    planted = found + missed
    return [
        found.sum() / planted.sum() if planted.any() else np.nan,
        false.mean(),
        np.nan if planted.all() else (false[planted == 0] > 0).mean(),
    ]


def shown(scores: np.ndarray) -> list[str]:
    forms = ".1%", ".3f", ".1%"
    return ["" if np.isnan(x) else format(x, form) for x, form in zip(figures(scores), forms, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(3, 7), help="the first, and one past the last")
    parser.add_argument("--strict", action="store_true")
    args = parser.parse_args()
    with Report(strict=args.strict, stand_ins=False) as report:
        if not PLANTED.is_file():
            raise Skipped(f"the planted causes: there is no {PLANTED}, beside the folder of OPUS_DATA")
        planted, scores = runpy.run_path(str(PLANTED)), {}
        for scenario in planted["SCENARIOS"]:
            cases = (planted["make"](scenario, m, s) for m in planted["METRICS"] for s in range(*args.seeds))
            by_case = [
                [planted["score"](case, method(case, planted["COLUMNS"])) for method in (ours, best_column)]
                for case in cases
            ]
            scores[scenario] = np.array(by_case)
        scores["all"] = np.concatenate(list(scores.values()))
        header = ["found", "false a table", "alarms"]
        lines = [[name, *shown(each[:, 0]), *shown(each[:, 1])] for name, each in scores.items()]
        table("Ours, and the best single column", ["scenario", *header, *header], lines)
        found, false, alarms = figures(scores["all"][:, 0])
        report.check(f"causes found, with their kind: {found:.1%} (target 85%)", found >= 0.85)
        report.check(f"false causes a table: {false:.3f} (target 0.15)", false <= 0.15)
        report.check(f"tables without a cause that got one: {alarms:.1%} (target 7%)", alarms <= 0.07)


if __name__ == "__main__":
    main()
