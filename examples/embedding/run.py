"""Runs the compiled example, and checks each answer against plain Python."""

import embedded
import numpy as np

import opus

rng = np.random.default_rng(0)
covers = rng.random((100, 1000)) < 0.5
buys = rng.random(1000) < np.where(covers[3] & covers[7], 0.7, 0.1)
matrix = opus.BitMatrix.from_bool(covers)

searcher = opus.Searcher(matrix, objective=embedded.Profit(cost=0.5), max_length=2)
best = searcher.run(buys)
in_python = opus.Searcher(matrix, objective=lambda pos, neg: pos - 0.5 * neg, max_length=2).run(buys)
assert (best.indices, best.values) == (in_python.indices, in_python.values)
print(f"the most profitable segment has conditions {best.indices[0]} and earns {best.values[0]}")

(rule,) = opus.search(covers.T, buys, objective=embedded.Profit(cost=0.5), max_length=2).rules
assert rule.value == best.values[0]
print(f"from a table: {rule}")

assert embedded.count_each(matrix.words[0], matrix.words).tolist() == (covers & covers[0]).sum(1).tolist()
both, size, within, equal = embedded.compare(matrix.words[3], matrix.words[7])
assert (size, within, equal) == ((covers[3] & covers[7]).sum(), False, False)
assert embedded.compare(both, matrix.words[7])[1:] == (size, True, False)

resamples = rng.poisson(1, (50, 1000)).astype(float)
values, uses = embedded.bootstrap(searcher, len(covers), buys, resamples)
assert values.tolist() == [searcher.run(buys, weights=weights).values[0] for weights in resamples]
chosen = np.flatnonzero(uses)
print(f"over 50 resamples, conditions {chosen.tolist()} were chosen {uses[chosen].tolist()} times")
