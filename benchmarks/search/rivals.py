"""From a DataFrame to rules, against the other exact searches that Python users have."""

import functools

import opus
from benchmarks import datasets, peers
from benchmarks.report import fastest, require_close
from benchmarks.search.arena import Arena
from benchmarks.search.baseline import CONNECT_4, Case
from benchmarks.search.jobs import Job

RACES = [
    (Case("large", "kr-vs-kp", "won", 10, 5), ["pysubgroup"], 100),
    (Case("large", "connect-4", "win", 10, 3), ["pysubgroup"], 100),
    (CONNECT_4, ["pyfim", "sd4py"], 50),
    (Case("large", "generated-boards", "yes", 10, 3), ["pysubgroup", "pyfim", "sd4py"], 1),
]


def jobs() -> list[Job]:
    return [case.job() for case, _, _ in RACES if case.is_available()]


def run(arena: Arena) -> None:
    for case, names, target in RACES:
        if not (case.is_available() and arena.wants(str(case))):
            continue
        X, y = datasets.load(case.folder, case.name)
        [(seconds, result)] = fastest(functools.partial(opus.search, X, y, progress=False, **case.options()))
        times = {}
        for name in names:
            with arena.report.attempt(f"{name} on {case}"):
                their_time, values = peers.run(name, case.name, case.target, case.max_length)
                require_close(f"{case}, {name}", [rule.value for rule in result.rules], values)
                times[name] = their_time
        if times:
            best = min(times, key=times.__getitem__)
            arena.report.compare(f"{case}, from a DataFrame", best, seconds, times[best], target)
