"""Generate the 958 tic-tac-toe endgames, search them for rules, and learn a rule set."""

import argparse

from opus.cli.console import Console

SUMMARY = "see a search and a learned rule set, on tic-tac-toe"
USAGE = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run(args: argparse.Namespace, console: Console) -> None:
    import numpy as np

    import opus

    boards, labels = opus.datasets.tic_tac_toe()
    outcomes = labels.map({"positive": "win", "negative": "no win"})
    console.result(
        f"Tic-tac-toe can end on {len(boards)} boards, and x has won on {sum(outcomes == 'win')} of them.\n"
        "Each square holds x, o or b (blank). Nothing below is told the rules of the game.\n\n"
        "1. Search: which rules cover the most wins, and nothing else?\n\n"
    )
    result = opus.search(
        boards, outcomes, target="win", objective="max_consistent", conditions="equal", top_k=8
    )
    console.result(f"{result}\n\n")

    held_out = np.random.default_rng(0).permutation(len(boards)) < len(boards) // 4
    console.result(f"2. Cover: learn a rule set from {(~held_out).sum()} of the boards.\n\n")
    model = opus.CoverClassifier().fit(boards[~held_out], outcomes[~held_out])
    correct = (model.predict(boards[held_out]) == outcomes[held_out]).sum()
    console.result(
        f"{model}\n\nIt is right on {correct} of the {held_out.sum()} boards that it has not seen.\n\n"
        "Next: opus search YOUR_FILE.csv"
    )
