"""Sets of a nominal column's values, as cuts on a further column that ranks the values by their rate."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from opus._core.operators import Operators, candidates
from opus.conditions import Condition, condition_of
from opus.data.schema import CodeSet, EncodedTable, NominalColumn, NumericColumn, Schema
from opus.data.sources import as_list
from opus.data.targets import Target

RARE = 5  # A value with fewer rows says too little about itself to be ranked by its own rate.
MOST_LISTED = 50
NOTE = "the sets tried are those of a column's values with the highest, or the lowest, rates"


@dataclass(frozen=True)
class Chain(NumericColumn):
    source: int = 0  # the position of the nominal column
    ranks: tuple[int, ...] = ()  # the code here of each of its codes; 0 for one that does not occur


class SetOperators(Operators):
    def __getitem__(self, index: int) -> Condition:
        codes = self.codes(index)
        if not isinstance(chain := self.schema.columns[codes.column], Chain):
            return super().__getitem__(index)
        ranks = np.array(chain.ranks)
        listed, negate = shorter_list(codes.holds(ranks), ranks > 0)
        return condition_of(CodeSet(chain.source, tuple(listed.tolist()), negate), self.schema)


def with_sets(
    table: EncodedTable, targets: Sequence[Target], *, exclude: Any = (), **options: Any
) -> tuple[EncodedTable, Operators]:
    """The table with a chain for each target and nominal column, and `candidates` on it."""
    columns, excluded = list(table.schema.columns), set(map(table.schema.position, as_list(exclude)))
    chains: dict[tuple[int, tuple[int, ...]], np.ndarray] = {}
    for target in targets:
        excess, weights = _standardised(target)
        for position, column in enumerate(columns):
            if isinstance(column, NominalColumn) and position not in excluded:
                codes = table.column(position)
                mass = np.bincount(codes, weights, column.n_codes).astype(np.float64)
                # Rounded, so that ties between values do not depend on the order of the rows.
                order, ends = ranking(np.bincount(codes, excess, column.n_codes).round(6), mass.round(6))
                if len(ends):
                    ranks = chain_codes(order, ends, column.n_codes)
                    chains[position, tuple(ranks.tolist())] = np.maximum(ranks, 1).astype(np.uint8)[codes]
    if not chains:
        return table, candidates(table, exclude=exclude, **options)
    for index, chain in enumerate(chains):
        columns.append(Chain(f"\0{index}", tuple(range(max(chain[1]) - 1)), False, True, False, *chain))
    schema = Schema(tuple(columns), (*table.schema.notes, NOTE))
    table = EncodedTable(schema, np.vstack([table.codes, *chains.values()]))
    plain = candidates(table, exclude=exclude, **options)
    return table, SetOperators(
        **{each.name: getattr(plain, each.name) for each in fields(plain) if each.init}
    )


def _standardised(target: Target) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weight times its distance from the mean in standard deviations, and its weight."""
    positive = target.rows().positive
    y = target.y if positive is None else positive * 1.0
    weights = np.ones(len(y)) if target.weights is None else target.weights
    weights = weights / min(1.0, weights[weights > 0].mean())
    centred = y - np.average(y, weights=weights)
    return weights * centred / (np.sqrt(np.average(centred**2, weights=weights)) or 1), weights


def shrunk_means(excess: np.ndarray, mass: np.ndarray) -> tuple[np.ndarray, float]:
    """Each value's mean less the common one, shrunk as far as the values' spread looks like noise.

    Also by how many standard deviations that spread exceeds what noise of variance 1 gives.
    """
    n_values, total = np.count_nonzero(mass), mass.sum()
    if n_values < 2:
        return np.zeros(len(mass)), 0.0
    beyond = excess - mass * (excess.sum() / total)
    surplus = float(np.sum(beyond[mass > 0] ** 2 / mass[mass > 0])) - (n_values - 1)
    # Even on noise, a value with as many rows as the average keeps some of its own mean.
    prior_mass = (total - mass @ mass / total) / max(surplus, 0.25 * n_values)
    return beyond / (mass + max(prior_mass, 1e-300)), surplus / np.sqrt(2 * (n_values - 1))


def ranking(excess: np.ndarray, mass: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The codes that occur, by falling shrunk mean, and the lengths of the prefixes that are worth trying.

    Rare values sit together at the common mean. A set that lists one value, or too many, is left out.
    """
    means, present = np.where(mass < RARE, 0, shrunk_means(excess, mass)[0]), np.flatnonzero(mass)
    order = present[np.argsort(-means[present], kind="stable")]
    ends = np.flatnonzero(np.diff(means[order])) + 1
    n_listed = np.minimum(ends, len(order) - ends)
    return order, ends[(n_listed > 1) & (n_listed <= MOST_LISTED)]


def chain_codes(order: np.ndarray, ends: np.ndarray, n_codes: int) -> np.ndarray:
    """Codes from 1, such that each `<=` is one of the prefixes; 0 for a value that is not in the order."""
    ranks = np.zeros(n_codes, np.intp)
    ranks[order] = 1 + np.searchsorted(ends, np.arange(len(order)), side="right")
    return ranks


def shorter_list(holds: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, bool]:
    """The codes for `in` or, if they are fewer, those for `not in` and True."""
    inside, outside = np.flatnonzero(holds & present), np.flatnonzero(~holds & present)
    return (outside, True) if 0 < len(outside) < len(inside) else (inside, False)
