"""Tables 2 and 3 of Webb's paper, beside our counts: `python -m benchmarks.papers.webb_tables`.

Each cell is our count of states, then the paper's. A run that reaches the cap shows as ">cap"; "-" is a run
that exhausted the paper's memory.
"""

import argparse
import json
import math

import opus
from benchmarks import datasets
from benchmarks.report import Report, require, require_data, table

# Per data set: all rules, then without each of LEFT_OUT in turn.
LEFT_OUT = {
    "max_consistent": ["positive_neutral", "required", "negative_neutral", "optimistic", "relative_cover"],
    "laplace": ["positive_neutral", "negative_neutral", "optimistic", "relative_cover"],
}
PAPER: dict[str, dict[str, list[int | None]]] = {
    "max_consistent": {
        "audiology": [3968, 5703, 3990, 4097, 4502, 3987],
        "vote": [286, 287, 521, 286, 439921, 286],
        "lenses": [30, 36, 30, 30, 132, 30],
        "lymphography": [748, 982, 871, 842, 19808, 772],
        "monk1": [289, 312, 330, 303, 10079, 289],
        "monk2": [2636, 2639, 4320, 2645, 7209, 2636],
        "monk3": [280, 281, 280, 280, 12688, 280],
        "multiplexer": [2559, 2559, 2761, 2559, 56943, 2559],
        "mushroom": [258, 341, 258, 313, None, 258],
        "primary-tumor": [3957, 6270, 4552, 4047, 16988, 3980],
        "breast-cancer": [7198, 8430, 14296, 8254, 26675, 7255],
        "soybean": [3094, 6561, 3172, 3190, 12641, 3140],
        "tic-tac-toe": [2649, 2649, 2894, 2653, 859966, 2649],
        "wisconsin": [165737, 171182, 421171, 362338, None, 165750],
    },
    "laplace": {
        "audiology": [4093, 6401, 4620, 6024, 4097],
        "vote": [521, 533, 529, 907459, 527],
        "lenses": [30, 38, 30, 99, 30],
        "lymphography": [871, 1130, 1048, 5137, 871],
        "monk1": [330, 357, 344, 18317, 330],
        "monk2": [4320, 4326, 4329, 6587, 4320],
        "monk3": [280, 281, 280, 19377, 280],
        "multiplexer": [2769, 2769, 2769, 78613, 2769],
        "mushroom": [258, 386, 309, None, 258],
        "primary-tumor": [6078, 10745, 6276, 26895, 6091],
        "breast-cancer": [14315, 17418, 17586, 147209, 14413],
        "soybean": [3027, 7475, 3258, 35521, 3075],
        "tic-tac-toe": [2894, 2894, 2902, None, 2894],
        "wisconsin": [421171, 446992, 1035790, None, 421991],
    },
}
SETTING = {"conditions": "not_equal", "categorical": "all", "max_length": None, "progress": False}


def best_values(name: str, objective: str) -> dict[str, float]:
    """Each class's optimum by an independent implementation, where a rule beats the empty cover."""
    values = json.loads((datasets.DATA / "webb" / "expected.json").read_text())[name][objective]["best_value"]
    min_val = 0 if objective == "max_consistent" else 1 / len(values)
    return {label: value for label, value in values.items() if value > min_val}


def count_states(name: str, objective: str, left_out: str | None = None, cap: int | None = None) -> float:
    """States over all classes, or infinity if a class reaches the cap. Raises on a wrong optimum."""
    X, y = datasets.load("webb", name)
    pruning = [rule for rule in LEFT_OUT[objective] if rule != left_out]
    states, found = 0, {}
    for label in y.unique():
        result = opus.search(
            X,
            y,
            label,
            objective=objective,
            strategy="best_first",
            pruning=pruning,
            max_states=cap,
            **SETTING,
        )
        if not result.optimal:
            return math.inf
        states += result.stats.states
        found |= {rule.target: rule.value for rule in result.rules}
    require(
        found == best_values(name, objective),
        f"wrong optimum for {name}, {objective}, without {left_out}: {found}",
    )
    return states


def print_table(objective: str, cap: int) -> None:
    lines, savings = [], []
    for name, paper in PAPER[objective].items():
        ours = [count_states(name, objective, rule, cap) for rule in [None, *LEFT_OUT[objective]]]
        cells = [
            f"{'>cap' if a == math.inf else f'{a:,}'} / {'-' if b is None else f'{b:,}'}"
            for a, b in zip(ours, paper, strict=True)
        ]
        cells.insert(1, f"{ours[0] / (paper[0] or math.nan):.2f}")
        lines.append([name, *cells])
        savings.append((_savings(ours), _savings(paper)))
    means = [
        " / ".join(f"{_mean([row[side][i] for row in savings]):.0f}%" for side in (0, 1))
        for i in range(len(LEFT_OUT[objective]))
    ]
    header = ["data", "all rules", "ratio", *(f"without {rule}" for rule in LEFT_OUT[objective])]
    table(f"{objective}: states, ours / the paper's", header, [*lines, ["mean saving", "", "", *means]])
    if objective == "max_consistent":
        ours, paper = (side[1] for side in savings[-1])
        print(f"On Wisconsin, required-operator inclusion saves {ours:.0f}% (paper: {paper:.0f}%).")


def _savings(counts: list) -> list[float]:
    return [math.nan if count in (None, math.inf) else 100 * (1 - counts[0] / count) for count in counts[1:]]


def _mean(values: list[float]) -> float:
    finished = [value for value in values if not math.isnan(value)]
    return sum(finished) / len(finished)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=int, default=5_000_000, help="the most states for one class")
    cap = parser.parse_args().cap
    with Report(stand_ins=False):
        require_data("webb")
        for objective in PAPER:
            print_table(objective, cap)


if __name__ == "__main__":
    main()
