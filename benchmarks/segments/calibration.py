"""How often `opus.segments` invents a segment, finds a planted one, and covers the truth.

python -m benchmarks.segments.calibration [--draws 200] [--rows 9000] [--seed 0] [--only WORD]
"""

import argparse
import sqlite3
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from scipy.stats import binom

import opus
from benchmarks.report import Report, require, table
from benchmarks.segments.worlds import NOISE, PLANTED, Draw, World

FRESH_ROWS = 300_000


def runs(world: World, args: argparse.Namespace) -> Iterator[tuple[Draw, opus.Segments]]:
    for index in range(args.draws):
        draw = world(np.random.default_rng([args.seed, index]), args.rows)
        yield draw, opus.segments(draw.table, draw.outcome, **draw.options)


def check_sizes(draw: Draw, found: opus.Segments) -> None:
    with closing(sqlite3.connect(":memory:")) as database:
        weights = draw.options.get("sample_weight", np.ones(len(draw.table)))
        draw.table.assign(w=weights / weights.sum()).to_sql("t", database)
        case = found.to_sql("sqlite")
        query = f"SELECT {case} AS s, sum(w) FROM t WHERE s IS NOT NULL GROUP BY s ORDER BY s"
        sizes = [size for _, size in database.execute(query)]
    is_equal = len(sizes) == len(found) and np.allclose(sizes, [s.size for s in found], rtol=1e-9, atol=0)
    require(is_equal, f"the SQL gives the sizes {sizes} for\n{found}")


def on_planted(world: World, args: argparse.Namespace) -> tuple[int, int, list[bool]]:
    """The draws with just the planted columns first, those with more segments, and each interval's fate."""
    fresh, n_exact, n_more, covered = world(np.random.default_rng(1), FRESH_ROWS), 0, 0, []
    for index, (draw, found) in enumerate(runs(world, args)):
        n_exact += bool(found) and {c.column for c in found[0].conditions} == draw.planted
        n_more += len(found) > 1
        numbers = found.assign(fresh.table)
        for number, segment in enumerate(found, 1):
            low, high = segment.interval
            covered.append(low <= fresh.truth[numbers == number].mean() <= high)
        if index < 20:
            check_sizes(draw, found)
    return n_exact, n_more, covered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("draws", 200), ("rows", 9000), ("seed", 0), ("only", ""):
        parser.add_argument(f"--{name}", type=type(default), default=default)
    args = parser.parse_args()
    n = args.draws
    with Report(stand_ins=False) as report:
        lines = []
        for name, world in NOISE.items():
            if args.only in f"noise: {name}":
                n_found = sum(bool(found) for _, found in runs(world, args))
                lines.append((name, f"{n_found / n:.1%}"))
                # "About 5%": no more than a true 5% gives in 39 runs of 40.
                met = n_found <= binom.ppf(0.975, n, 0.05)
                report.check(f"noise: {name}: a segment in {n_found} of {n} (target 5% at most)", met)
        table(f"Noise, {n} draws of {args.rows:,} rows", ["outcome", "any segment"], lines or [("", "")])
        lines, everything = [], []
        for name, world in PLANTED.items():
            if args.only in f"planted: {name}":
                n_exact, n_more, covered = on_planted(world, args)
                everything += covered
                cover = f"{sum(covered)} of {len(covered)}"
                lines.append((name, f"{n_exact / n:.1%}", f"{n_more / n:.1%}", cover))
                line = f"planted: {name}: exactly its columns in {n_exact} of {n} (target 90% at 9,000 rows)"
                report.check(line, n_exact >= 0.9 * n or args.rows < 9000)
        if everything:
            header = ["segment", "exactly its columns", "a further segment", "intervals that cover"]
            table(f"Planted, {n} draws of {args.rows:,} rows", header, lines)
            share = np.mean(everything)
            line = f"{share:.1%} of {len(everything):,} intervals cover the truth (target about 95%)"
            report.check(line, sum(everything) >= binom.ppf(0.01, len(everything), 0.95))


if __name__ == "__main__":
    main()
