# Public, and frozen: see api.pxd.

cdef class Objective:
    # The value of a rule that covers `pos` of `total_pos` positives and `neg` of `total_neg` negatives.
    # It must never fall as pos rises, nor rise as neg rises, and may be called from several threads.
    cdef double value(self, double pos, double neg, double total_pos, double total_neg) noexcept nogil
