"""How many threads this process may use, and how it hands a share of them to another."""

import os

_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


def thread_budget() -> int:
    """Return `OMP_NUM_THREADS` if it is set, or else the number of cores that this process may run on."""
    # OpenMP takes a list, with a number for each level of nesting.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    if outermost:
        return int(outermost)
    from joblib import cpu_count  # slow to import

    return int(cpu_count())


def thread_variables(threads: int) -> dict[str, str]:
    """Return the environment variables that hold a new process to so many threads."""
    return dict.fromkeys(_VARIABLES, str(threads))
