# A row's potential is at least 0, and the rows of any rule that reaches a boundary have enough of it
# together. So nothing below a state with less can be kept.
from libc.math cimport fabs, sqrt
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from opus._core.scorers cimport Boundary

ctypedef pair[double, double] SumAndSize


cdef struct Potential:
    bint is_curved, both_signs
    # If `slope` is not 0, a chord for boundaries of at least that slope.
    double slope, per_sum, per_size


cdef inline double positive_part(double value) noexcept nogil:
    return 0.5 * (value + fabs(value))  # Without a branch, which would go either way.


cdef inline double potential_of(const Potential* self, SumAndSize row) noexcept nogil:
    """By Cauchy and Schwarz, a rule's sum^2 / size is at most the total of its rows' own."""
    cdef double sum = fabs(row.first) if self.both_signs else positive_part(row.first)
    if self.slope > 0:
        return positive_part(self.per_sum * sum - self.per_size * row.second)
    return sum * sum / max(row.second, 1e-300) if self.is_curved else sum


cdef inline double enough(const Potential* self, const Boundary* boundary) noexcept nogil:
    if self.slope > 0:
        return self.slope * (boundary.slope >= self.slope)
    if self.is_curved:
        return boundary.slope
    return boundary.offset / (1 - boundary.slope) if boundary.slope < 1 else 0


cdef inline bint is_steeper(const SumAndSize& a, const SumAndSize& b) noexcept nogil:
    return a.first / a.second > b.first / b.second


cdef inline int try_chord(Potential* self, double slope, const vector[SumAndSize]& rows) except -1 nogil:
    """Takes the chord of mean^2 between the means that a rule could have, if that leaves less potential.

    No rule of a size has a larger sum than the steepest rows, which limits those means. The chord is tight
    where the best rule so far is nearly as good as the best set of rows.
    """
    cdef vector[SumAndSize] steepest
    cdef double sum = 0, size = 0, highest = 0, most_sum = 0, plain = 0, tilted = 0
    cdef bint was_enough = False
    cdef size_t i
    for i in range(rows.size()):
        if rows[i].first > 0:
            steepest.push_back(rows[i])
    sort(steepest.begin(), steepest.end(), is_steeper)
    for i in range(steepest.size()):
        if most_sum == 0:
            highest = sum / size if i else steepest[0].first / steepest[0].second
        sum, size = sum + steepest[i].first, size + steepest[i].second
        if was_enough or sum * sum >= slope * size * (1 - 1e-9):
            most_sum, was_enough = sum, sum * sum >= slope * size * (1 - 1e-9)
    if most_sum == 0:
        return 0
    cdef double lowest = min(slope / most_sum, highest)
    cdef Potential chord = Potential(True, False, slope, lowest + highest, lowest * highest)
    for i in range(steepest.size()):
        plain, tilted = plain + potential_of(self, steepest[i]), tilted + potential_of(&chord, steepest[i])
    if tilted < plain:
        self[0] = chord
    return 0
