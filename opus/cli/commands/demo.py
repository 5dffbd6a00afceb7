"""Find the flights that arrive late; then prove the best rules of tic-tac-toe, and learn a rule set."""

import argparse

import numpy as np

import opus
from opus.cli.console import Console

SUMMARY = "see segments of real flights, an exact search and a learned rule set"
USAGE = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run(args: argparse.Namespace, console: Console) -> None:

    flights = opus.datasets.flights()
    console.result(
        f"1. Segments: which of {len(flights):,} real flights from New York arrive late?\n\n"
        f"{flights.sample(3, random_state=0).to_string(index=False)}\n\n"
        '>>> opus.segments(flights, "late", exclude="delay")\n'
        f"{opus.segments(flights, 'late', exclude='delay')}\n\n"
    )

    boards, labels = opus.datasets.tic_tac_toe()
    outcomes = labels.map({"positive": "win", "negative": "no win"})
    console.result(
        f"2. Search: tic-tac-toe can end on {len(boards)} boards, and x has won on {sum(outcomes == 'win')}. "
        "Each square holds x, o or b (blank).\nWhich rules cover the most wins, and nothing else?\n\n"
    )
    result = opus.search(
        boards, outcomes, target="win", objective="max_consistent", conditions="equal", top_k=8
    )
    console.result(f"{result}\n\n")

    held_out = np.random.default_rng(0).permutation(len(boards)) < len(boards) // 4
    console.result(f"3. Cover: learn a rule set from {(~held_out).sum()} of the boards.\n\n")
    model = opus.CoverClassifier().fit(boards[~held_out], outcomes[~held_out])
    correct = (model.predict(boards[held_out]) == outcomes[held_out]).sum()
    console.result(
        f"{model}\n\nIt is right on {correct} of the {held_out.sum()} boards that it has not seen.\n\n"
        "Next: opus segments YOUR_FILE.csv --label COLUMN --report segments.html"
    )
