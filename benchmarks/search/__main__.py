"""Measures every speed target as a ratio within one run, and checks the answers. A wrong answer raises."""

import argparse
import sys
from pathlib import Path

from benchmarks import datasets
from benchmarks.report import Report
from benchmarks.search import baseline, chart, embedding, everyday, growth, kernels, parallel, rivals
from opus._bitset import kernel_name

WITHOUT_DATA = {"kernels": kernels.run, "embedding": embedding.run, "growth": growth.run}
WITH_DATA = {
    "baseline": baseline.run,
    "sweep": baseline.sweep,
    "peers": rivals.run,
    "everyday": everyday.run,
    "threads": parallel.threads,
    "cluster": parallel.cluster,
}


def main() -> None:
    sections = WITH_DATA | WITHOUT_DATA
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(sections)}")
    parser.add_argument("--chart", type=Path, help="draw the ratios to this PNG file")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"unknown section {unknown.pop()!r}")
    print(f"kernel: {kernel_name()}")
    report = Report()
    for name in arguments.sections or sections:
        print(f"\n## {name}", flush=True)
        if name in WITH_DATA and not datasets.DATA.is_dir():
            print(f"skipped: {datasets.MISSING}", file=sys.stderr)
        else:
            sections[name](report)
    report.__exit__(None, None, None)
    if arguments.chart:
        chart.draw(report.ratios, arguments.chart)


if __name__ == "__main__":
    main()
