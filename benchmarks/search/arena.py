"""Races jobs in worker processes: this checkout against the release, or against itself."""

import contextlib
import math
import os
import pickle
import re
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import opus
from benchmarks.report import Report, Skipped, WrongAnswer, geometric_mean, show
from benchmarks.search import release
from benchmarks.search.jobs import Job, Run, recount, require_agreement

LEAST_NOISE = 0.1
OUR_CAP = 2  # times the release's


class Worker:
    """A process that runs worker.py with the opus that is in `home`."""

    def __init__(self, home: Path, *, ours: bool) -> None:
        self.ours = ours
        command = [sys.executable, "-P", Path(__file__).with_name("worker.py")]
        settings = {"PYTHONPATH": str(home), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | settings
        )
        if not Path(found := self.call("where")).resolve().is_relative_to(home.resolve()):
            raise RuntimeError(f"a worker imported {found}, not the opus in {home}")

    def call(self, method: str, *arguments: Any) -> Any:
        pickle.dump((method, arguments), self.process.stdin, pickle.HIGHEST_PROTOCOL)
        self.process.stdin.flush()
        answer, error = pickle.load(self.process.stdout)
        if error:
            raise (
                WrongAnswer(f"we raised:\n{error}") if self.ours else Skipped(f"the release raised:\n{error}")
            )
        return answer

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


class Timing(NamedTuple):
    """One side of a race: the time of each round, and the last run."""

    times: list[float]
    run: Run

    @property
    def seconds(self) -> float:
        return min(self.times)

    def __str__(self) -> str:
        return f"over {show(self.seconds)}" if self.run.stopped else show(self.seconds)


class Race(NamedTuple):
    ours: Timing
    theirs: Timing

    @property
    def speedup(self) -> float:
        """A lower bound if only they were stopped, and an upper bound if only we were."""
        return self.theirs.seconds / self.ours.seconds

    @property
    def noise(self) -> float:
        """How far a side's median round lies above its best."""
        return max(LEAST_NOISE, *(statistics.median(side.times) / side.seconds - 1 for side in self))

    @property
    def verdict(self) -> str:
        if self.ours.run.stopped:
            return "both stopped" if self.theirs.run.stopped else "slower"
        if self.speedup > 1 + self.noise:
            return "faster"
        if self.theirs.run.stopped:
            return "undecided"
        return "slower" if self.speedup < 1 / (1 + self.noise) else "within noise"

    def __str__(self) -> str:
        times = f"{self.ours} against {self.theirs}"
        if self.ours.run.stopped and self.theirs.run.stopped:
            return times
        sign = "at most " if self.ours.run.stopped else "at least " if self.theirs.run.stopped else ""
        return f"{times}, {sign}{self.speedup:.3g}x"


class Arena:
    """What a section runs in: the report, the cases that were asked for, and the two workers."""

    def __init__(self, report: Report, only: Sequence[str] = (), cap: float = 10) -> None:
        self.report, self.only, self.cap = report, only, cap
        self.n_picked = 0
        self.scope = contextlib.ExitStack()

    def close(self) -> None:
        self.scope.close()

    @cached_property
    def ours(self) -> Worker:
        home = Path(opus.__file__).parents[1]
        return self.scope.enter_context(contextlib.closing(Worker(home, ours=True)))

    @cached_property
    def release(self) -> Worker:
        return self.scope.enter_context(contextlib.closing(Worker(release.home(), ours=False)))

    def require_release(self) -> None:
        """Raises Skipped if it cannot be built, so that a section is skipped once and not case by case."""
        self.release.call("clear")

    def wants(self, title: str) -> bool:
        """Whether the title holds every word of one of the patterns."""
        words = set(re.findall(r"\w+", title.lower()))
        wanted = not self.only or any(
            words.issuperset(re.findall(r"\w+", each.lower())) for each in self.only
        )
        self.n_picked += wanted
        return wanted

    def pick(self, jobs: Iterable[Job]) -> list[Job]:
        return [job for job in jobs if self.wants(job.title)]

    def measure(
        self, *sides: tuple[Worker, Job], patience: float = 1, cap: float | None = None
    ) -> list[Timing]:
        """Runs the sides in turn, and checks each one's values.

        It ends after five rounds that took 0.3 s together, after `patience` seconds, or on reaching a cap.
        """
        times: list[list[float]] = [[] for _ in sides]
        with self._prepared(sides) as outcomes:
            order, spent, runs = list(enumerate(sides)), 0.0, [None] * len(sides)
            while True:
                for slot, (worker, job) in order:
                    limit = cap or self.cap * (OUR_CAP if worker.ours else 1)
                    runs[slot] = run = Run(**worker.call("run", slot, limit, job.memory))
                    clock = "cpu" if run.stopped and job.clock != "wall" else job.clock
                    times[slot].append(getattr(run, clock))
                    spent += run.wall
                order.reverse()  # Neither side always goes first.
                enough = len(times[0]) >= 5 and spent > 0.3
                if enough or spent > patience or any(run.stopped for run in runs):
                    break
        for (_, job), y, run in zip(sides, outcomes, runs, strict=True):
            recount(job, y, run)
        return [Timing(*each) for each in zip(times, runs, strict=True)]

    @contextlib.contextmanager
    def _prepared(self, sides: Sequence[tuple[Worker, Job]]) -> Iterator[list[Any]]:
        data = {make: make() for make in {job.data for _, job in sides}}
        try:
            for slot, (worker, job) in enumerate(sides):
                worker.call("prepare", slot, job.kind, *data[job.data], job.options, job.cluster)
            outcomes = [data[job.data][1] for _, job in sides]
            data.clear()
            yield outcomes
        finally:
            for worker, _ in sides:
                if worker.process.poll() is None:
                    worker.call("clear")

    def race(self, job: Job, patience: float = 1, cap: float | None = None) -> Race:
        """Our run of the job, and the release's. The answers must agree."""
        if job.kind in ("search", "features"):  # Our default would then move the thresholds.
            job = job._replace(options={"max_bins": 32} | job.options)
        race = Race(*self.measure((self.ours, job), (self.release, job), patience=patience, cap=cap))
        require_agreement(job, race.ours.run, race.theirs.run)
        return race

    def gain(self, work: str, jobs: Iterable[Job], target: float) -> None:
        """The target is a proof of each job, and a geometric mean of the speed-ups over the release."""
        races = []
        for job in self.pick(jobs):
            races.append(race := self.race(job, cap=3 * self.cap))
            if job.title != work:
                print(f"{job.title}: {race}", flush=True)
        if not races:
            return
        mean, is_bound = geometric_mean([r.speedup for r in races]), any(r.theirs.run.stopped for r in races)
        gain = races[0] if len(races) == 1 else f"{'at least ' * is_bound}{mean:.3g}x in the geometric mean"
        line = f"{work}: {gain} (target: proofs, at {target:g}x)"
        is_proved = all(race.ours.run.proved for race in races)
        if is_proved and is_bound and mean < target:
            self.report.leave_undecided(f"{line}; raise --cap")
        else:
            self.report.check(line, is_proved and mean >= target)

    def no_slower(self, title: str, race: Race) -> None:
        line = f"{title}: {race}, {race.verdict} (noise {race.noise:.0%})"
        if race.verdict in ("both stopped", "undecided"):
            self.report.leave_undecided(f"{line}; raise --cap")
        else:
            self.report.check(line, race.verdict != "slower")

    def beside_release(self, name: str, jobs: Iterable[Job]) -> None:
        """The target is that none of the jobs is slower than in the release, nor all of them on average."""
        self.require_release()
        races = []
        for job in self.pick(jobs):
            with self.report.attempt(job.title):
                race = self.race(job, patience=self.cap / 3)
                if race.verdict == "slower" and not race.ours.run.stopped:  # A burst of load does not last.
                    again = self.race(job, patience=self.cap)
                    race = Race(*(Timing(a.times + b.times, b.run) for a, b in zip(race, again, strict=True)))
                self.no_slower(job.title, race)
                races.append(race)
        if finished := [race for race in races if not any(side.run.stopped for side in race)]:
            mean = geometric_mean([race.speedup for race in finished])
            noise = max(LEAST_NOISE, math.hypot(*(race.noise for race in finished)) / len(finished))
            counts = ", ".join(
                f"{n} {verdict}" for verdict, n in Counter(race.verdict for race in races).items()
            )
            line = f"{name}, beside the release: {counts}; geometric mean {mean:.2f}x where both finished"
            self.report.check(f"{line} (noise {noise:.0%})", mean >= 1 / (1 + noise))
