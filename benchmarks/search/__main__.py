"""Measures every speed target as a ratio within one run. A wrong answer gives exit status 1."""

import argparse
from contextlib import closing

from benchmarks.report import Report
from benchmarks.search import (
    baseline,
    embedding,
    everyday,
    growth,
    kernels,
    limits,
    numeric,
    parallel,
    rivals,
    shapes,
    weighted,
)
from benchmarks.search.arena import OUR_CAP, Arena
from benchmarks.search.release import COMMIT

# How each section measures its own targets, and the jobs that it runs beside the release.
SECTIONS = {
    "baseline": (baseline.run, baseline.jobs),
    "sweep": (baseline.sweep, baseline.sweep_jobs),
    "peers": (rivals.run, rivals.jobs),
    "everyday": (everyday.run, everyday.jobs),
    "numeric": (numeric.run, numeric.jobs),
    "weights": (weighted.weights, weighted.weight_jobs),
    "gradients": (weighted.gradients, weighted.gradient_jobs),
    "sizes": (shapes.sizes, shapes.size_jobs),
    "cuts": (shapes.cuts, shapes.cut_jobs),
    "short": (shapes.short, shapes.short_jobs),
    "limits": (limits.run, list),
    "threads": (parallel.threads, parallel.thread_jobs),
    "cluster": (parallel.cluster, parallel.cluster_jobs),
    "kernels": (kernels.run, kernels.jobs),
    "embedding": (embedding.run, embedding.jobs),
    "growth": (growth.run, growth.jobs),
}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.search", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument(
        "--release", action="store_true", help=f"run their searches beside the release {COMMIT}"
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="WORDS",
        help="the cases whose titles hold all these words, such as 'twonorm binomial'; may be repeated",
    )
    parser.add_argument(
        "--cap",
        type=float,
        default=10,
        metavar="SECONDS",
        help=f"stop a run of the release after this long (default: 10), and ours after {OUR_CAP}x that",
    )
    arguments = parser.parse_args(argv)
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()!r}")
    if not arguments.cap > 0:
        parser.error("--cap must be positive")
    with Report() as report, closing(Arena(report, arguments.only, arguments.cap)) as arena:
        for name in arguments.sections or SECTIONS:
            print(f"\n## {name}", flush=True)
            run, jobs = SECTIONS[name]
            with report.attempt(name):
                n_picked = arena.n_picked
                if arguments.release:
                    arena.beside_release(name, jobs())
                else:
                    run(arena)
                if arguments.only and arena.n_picked == n_picked:
                    report.skip(f"{name}: --only picks none of its cases")


if __name__ == "__main__":
    main()
