"""Unordered search outside classification: a minimum hitting set, and the fewest columns a table needs."""

import numpy as np

import opus


def minimum_hitting_set(members: np.ndarray) -> list[int]:
    """The fewest elements that meet every set. `members[s, e]` says whether set s holds element e.

    Each element is a condition that excludes the sets it hits, which are the negatives, and one positive of
    its own. So a consistent rule is a hitting set, and the more positives it keeps the smaller it is. One
    more positive, which nothing excludes, makes even the set of all elements beat the empty cover.
    """
    n_sets, n_elements = members.shape
    covers = np.hstack([~members.T, ~np.eye(n_elements, n_elements + 1, dtype=bool)])
    positive = np.arange(covers.shape[1]) >= n_sets
    searcher = opus.Searcher(opus.BitMatrix.from_bool(covers), objective="max_consistent", max_length=None)
    found = searcher.run(positive)
    if not found.optimal:
        raise RuntimeError("the search ended without a proof")
    if not found.indices:
        raise ValueError("one of the sets is empty, so nothing can hit it")
    return found.indices[0]


def fewest_columns(X: np.ndarray, y: np.ndarray) -> list[int]:
    """The fewest columns on which no two rows of different classes agree."""
    first, second = np.nonzero(np.triu(y[:, None] != y))
    differences = np.unique(X[first] != X[second], axis=0)
    if not differences.any(axis=1).all():
        raise ValueError("two rows are equal but for their class")
    return minimum_hitting_set(differences)


if __name__ == "__main__":
    boards, won = opus.datasets.tic_tac_toe()
    columns = fewest_columns(boards.to_numpy(str), won.to_numpy(str))
    print(f"{len(columns)} of the 9 squares tell who has won:", ", ".join(boards.columns[columns]))
