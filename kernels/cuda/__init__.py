"""The CUDA back end. Numba is imported only by the compiler's process; the rest calls the driver directly."""
