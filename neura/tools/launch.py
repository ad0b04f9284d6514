"""The entry points of the commands, which answer Ctrl-C even while the libraries load."""

import os
import signal
import sys
from functools import partial
from importlib import import_module

from neura.garbage import collected_rarely

INTERRUPTED = 130
"""As a shell reports a process that SIGINT ended."""


def report_interrupt() -> int:
    print("error: interrupted", file=sys.stderr, flush=True)
    return INTERRUPTED


@collected_rarely()
def _launch(tool: str) -> int:
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:  # A shell has its background jobs ignore Ctrl-C.
        # An exception would not do: a library that is loading may turn it into an ImportError.
        signal.signal(signal.SIGINT, lambda *_: os._exit(report_interrupt()))
    # NumPy's BLAS reserves memory for a thread on each core, which `ulimit -v` counts.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    main = import_module(f"neura.tools.{tool}").main
    try:
        signal.signal(signal.SIGINT, handler)
        return int(main())
    except KeyboardInterrupt:
        return report_interrupt()


neura_compiler = partial(_launch, "compiler")
neura_explore = partial(_launch, "explore")
neura_fit = partial(_launch, "fit")
neura_map = partial(_launch, "map")
neura_opt = partial(_launch, "opt")
neura_rtl = partial(_launch, "rtl")
neura_sim = partial(_launch, "sim")
neura_tune = partial(_launch, "tune")
