from opus._search cimport Search
from opus._strategies.histograms cimport Histograms


# What the search by histograms would take for this length; infinite where it does not apply.
cdef double time_by_histograms(Search search, size_t length, double hopeful) except -1 nogil
# Searches the rules up to this length, of which those up to `proved` are settled. Without histograms, by
# bitsets. Returns the length that is settled now, whatever became of the longest rules.
cdef Py_ssize_t prove(Search search, Histograms histograms, size_t length, size_t proved) except -1 nogil
# The same by histograms alone, which must be prepared. No rule that they leave beats `bound`.
cdef Py_ssize_t prove_by_histograms(Histograms histograms, size_t length, size_t proved, double bound
                                    ) except -1 nogil
