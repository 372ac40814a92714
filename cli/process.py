"""Process-wide configuration, which the command line applies and library code must not."""

import ctypes
import gc
import logging
import os
import platform
import signal
import sys
import threading
import warnings

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GC_ALLOCATION_THRESHOLD = 50_000
_SIGTERM_EXIT_STATUS = 128 + signal.SIGTERM


def prepare_process() -> None:
    logger = logging.getLogger("swaylens")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.WARNING)
    logger.propagate = False
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # It would log each retry of a failed download.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")  # From importing trafilatura, which fetches nothing.
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if threading.current_thread() is threading.main_thread():
        _install_sigterm_handler()
    keep_freed_memory()
    reduce_garbage_collection()


def _install_sigterm_handler() -> None:
    """Raise SystemExit on SIGTERM, whose default action runs no `finally` block and so leaves temporary files."""
    previous_hook = sys.unraisablehook

    def resend_discarded_signal(unraisable: "sys.UnraisableHookArgs") -> None:
        # Python discards an exception that is raised while a finalizer runs.
        if isinstance(unraisable.exc_value, SystemExit) and unraisable.exc_value.code == _SIGTERM_EXIT_STATUS:
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGTERM)).start()
        else:
            previous_hook(unraisable)

    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(_SIGTERM_EXIT_STATUS))
        sys.unraisablehook = resend_discarded_signal


def reduce_garbage_collection() -> None:
    """Imports and tokenization allocate millions of objects, almost none of them in cycles that become garbage."""
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)


def keep_freed_memory() -> None:
    """Stop glibc from unmapping freed tensors, which causes page faults in the next batch."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
