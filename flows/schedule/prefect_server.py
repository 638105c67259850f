"""Run `prefect server start` until standard input closes, so that it ends even with a parent that is killed."""

import os
import runpy
import signal
import sys
import threading


def _end_with_input() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_end_with_input, daemon=True).start()
    sys.argv[1:1] = ["server", "start"]
    runpy.run_module("prefect", run_name="__main__")
