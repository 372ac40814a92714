"""Thread limits in worker processes, which would otherwise each start one thread per core."""

import os
import sys
from functools import cache


def get_worker_name() -> str | None:
    """The name of this process, if `multiprocessing` or `multiprocess`, which `datasets` uses, started it."""
    modules = filter(None, map(sys.modules.get, ("multiprocessing", "multiprocess")))
    names = (module.current_process().name for module in modules)
    return next((name for name in names if name != "MainProcess"), None)


def limit_thread_count() -> None:
    """Use one thread in this process, unless OMP_NUM_THREADS is set."""
    if "OMP_NUM_THREADS" not in os.environ:
        os.environ["OMP_NUM_THREADS"] = "1"
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
        _limit_torch_thread_count()


def configure_worker_threads() -> None:
    """Limit the thread count if this is a pool's worker, and in each process that is later forked from this one."""
    if "PoolWorker" in (get_worker_name() or ""):
        limit_thread_count()
    _register_fork_handlers()


@cache
def _register_fork_handlers() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=limit_thread_count)
        # Whatever OMP_NUM_THREADS is: OpenMP's threads do not survive a fork, and torch would wait for them forever.
        os.register_at_fork(after_in_child=_limit_torch_thread_count)


def _limit_torch_thread_count() -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
