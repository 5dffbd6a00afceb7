"""Three deliberate faults, one for each check. `.ci/sanitize` fails unless its build reports them all."""

from libc.stdlib cimport calloc, free


def write_past_buffer(size_t size):
    cdef char* buffer = <char*>calloc(size, 1)
    try:
        buffer[size] = 1
        return buffer[:size]
    finally:
        free(buffer)


def add(int a, int b):
    return a + b


def read_past_view(const unsigned char[::1] view, Py_ssize_t index):
    return view[index]
