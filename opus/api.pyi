# For Cython only: see api.pxd.
