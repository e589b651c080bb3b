"""The thread limit of compiled code."""

import os
import sys


def get_thread_count() -> int:
    """Returns `numba.get_num_threads()`, without the third of a second that importing it takes."""
    if numba := sys.modules.get("numba"):
        return numba.get_num_threads()
    setting = os.environ.get("NUMBA_NUM_THREADS", "")
    return (int(setting) if setting.isdecimal() else 0) or os.process_cpu_count() or 1
