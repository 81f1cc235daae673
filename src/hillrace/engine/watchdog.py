"""Ends the children of a process that has ended, even by `kill -9`. It runs as a script in a process of its own.

Each line of input is the number of a process group that has started, or its negative once it has finished. The input
closes when its owner does.
"""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import IO


@contextlib.contextmanager
def guard() -> Iterator[IO[bytes]]:
    """The input of a watchdog. When it closes, every group that is still going is ended."""
    command = [sys.executable, "-I", "-S", __file__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as process:
        assert process.stdin
        yield process.stdin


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
