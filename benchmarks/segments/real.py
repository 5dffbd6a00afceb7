"""`opus.segments` on real tables: its time, and its rules beside those of pysubgroup and SliceLine.

python -m benchmarks.segments.real [--no-peers]
"""

import argparse
from functools import partial
from typing import Any

import numpy as np

import opus
from benchmarks import datasets, peers
from benchmarks.report import Report, Skipped, fastest, require, require_data, show, table, timed
from benchmarks.segments import rivals

CASES = [
    ("large", "adult", ">50K"),
    ("large", "bank-marketing", "yes"),
    ("work", "telco-churn", "Yes"),
    ("work", "vehicle-claims-fraud", 1),
]
BUDGETS = (0.1, 0.3)


def time_it(report: Report, name: str, X: Any, y: Any, target: float) -> opus.Segments:
    [(seconds, found)] = fastest(partial(opus.segments, X, y), repeats=3)
    report.check(f"{name}: {len(found)} segments in {show(seconds)} (target {target:g} s)", seconds < target)
    return found


def timings(report: Report) -> None:
    with report.attempt("flights"):
        try:
            X, delay = datasets.flights()
        except ModuleNotFoundError as error:
            raise Skipped(str(error)) from None
        time_it(report, "flights with tailnum, the mean delay", X, delay, 3)
        time_it(report, "flights with tailnum, over 15 minutes late", X, delay > 15, 3)
    require_data("large")
    time_it(report, "adult", *datasets.load("large", "adult"), 1)
    found = time_it(report, "bank-marketing", *datasets.load("large", "bank-marketing"), 1)
    success = opus.Condition("poutcome", "=", "success")
    require(any(success in segment.conditions for segment in found), f"{success} is not in\n{found}")


def judged(y: np.ndarray, seconds: float, lengths: list[int], covers: list[Any]) -> list[str]:
    """Lift is compared at equal sizes: rows are taken rule by rule, and evenly within a rule or the rest."""
    taken, sizes, hits = np.zeros(len(y), bool), [0], [0]
    for rows in *covers, slice(None):
        taken[rows] = True
        sizes.append(taken.sum())
        hits.append(y[taken].sum())
    lifts = [np.interp(share * len(y), sizes, hits) / (share * y.sum()) for share in BUDGETS]
    new = f"{(sizes[-2] - sizes[1]) / sum(map(len, covers[1:])):.0%}" if len(covers) > 1 else "-"
    return [
        str(len(lengths)),
        f"{np.mean(lengths):.1f}",
        new,
        *(f"{lift:.2f}" for lift in lifts),
        show(seconds),
    ]


def comparison(report: Report) -> None:
    require_data("work")
    lines = []
    for case in CASES:
        X, y, test = rivals.split(*case)
        found, seconds = timed(opus.segments, X[~test], y[~test])
        # Like the peers' rules, each with all the rows that meet its conditions.
        covers = [np.flatnonzero(np.all([c.covers(X[test]) for c in s.conditions], axis=0)) for s in found]
        lines.append([case[1], "opus", *judged(y[test], seconds, [len(s.conditions) for s in found], covers)])
        for peer in "pysubgroup", "sliceline":
            with report.attempt(f"{peer} on {case[1]}"):
                lines.append(["", peer, *judged(y[test], *peers.ask(peer, rivals.__name__, *case))])
    lifts = [f"lift in {share:.0%}" for share in BUDGETS]
    header = ["table", "tool", "rules", "conditions each", "new rows in later rules", *lifts, "time"]
    table("Up to 5 rules of up to 3 conditions from 70% of the rows, judged on the others", header, lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    with Report(stand_ins=False) as report:
        timings(report)
        if args.peers:
            comparison(report)


if __name__ == "__main__":
    main()
