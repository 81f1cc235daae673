"""Ends the target runners of a tuning that has ended, even by `kill -9`. Runs as a script in a process of its own.

Each line of input is the number of a process group that has started, or its negative once it has finished. The input
closes when the tuning does.
"""

import contextlib
import os
import signal
import sys


def end_group(group: int) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            os.kill(group, signal.SIGTERM)
        else:
            os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    running: set[int] = set()
    for number in map(int, sys.stdin):
        running ^= {abs(number)}
    for number in running:
        end_group(number)
