"""From a DataFrame to rules, against the other exact searches that Python users have."""

import functools

import opus
from benchmarks import datasets, peers
from benchmarks.report import Report, fastest, require_close
from benchmarks.search.baseline import CONNECT_4, Case

RACES = [
    (Case("large", "kr-vs-kp", "won", 10, 5), ["pysubgroup"], 100),
    (Case("large", "connect-4", "win", 10, 3), ["pysubgroup"], 100),
    (CONNECT_4, ["pyfim", "sd4py"], 50),
]


def run(report: Report) -> None:
    for case, names, target in RACES:
        X, y = datasets.load(case.folder, case.name)
        [(seconds, result)] = fastest(functools.partial(opus.search, X, y, **case.options()))
        times = {}
        for name in names:
            if answer := peers.run(name, case.name, case.target, case.max_length):
                times[name], values = answer
                require_close(f"{case}, {name}", [rule.value for rule in result.rules], values)
        if times:
            best = min(times, key=times.__getitem__)
            report.compare(f"{case}, from a DataFrame", best, seconds, times[best], target)
