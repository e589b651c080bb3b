"""BLAS rounds differently when it splits a sum among threads, so repeatable runs give it one."""

import functools
from contextlib import AbstractContextManager

from threadpoolctl import ThreadpoolController

_thread_pools = functools.cache(ThreadpoolController)


def single_blas_thread() -> AbstractContextManager[object]:
    return _thread_pools().limit(limits=1, user_api="blas")
