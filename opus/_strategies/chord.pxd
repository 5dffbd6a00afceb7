from libcpp.vector cimport vector

from opus._core.scorers cimport Scorer


# The rules whose size is from `least` to `most`, and the slope by which their weights are tilted.
cdef struct Piece:
    double least, most, slope


cdef class Chord(Scorer):
    cdef Scorer curve
    cdef Piece piece

    # Cuts the sizes from `least` to `most` into pieces for rules above `value`, those nearest `likely` first.
    cdef int cut(self, double value, double least, double likely, double most, vector[Piece]* pieces
                 ) except -1 nogil
