"""Calling a target runner as irace does, but without a shell, and reading its cost from standard output alone."""

import hashlib
import math
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from hillrace.engine import watchdog
from hillrace.engine.checks import unknown
from hillrace.tuning.batches import TrialFailure
from hillrace.tuning.rvalues import as_number

DEFAULT_COMMAND_LINE = "{configurationID} {instanceID} {seed} {instance} {bound} {targetRunnerArgs}"
_FIELDS = ("configurationID", "instanceID", "seed", "instance", "bound", "targetRunnerArgs", "targetRunner")
_FIELD = re.compile(r"\{(\w+)\}")
_PROGRAM_SUFFIXES = (".py", ".r", ".sh", ".jar", ".jl", ".m", ".pl", ".rb", ".js")
_MOST_OUTPUT = 4000


def checked_template(key: str, template: str) -> str:
    fields = _FIELD.findall(template)
    for field in fields:
        if field not in _FIELDS:
            raise unknown(f"field in {key}:", field, _FIELDS)
    for field in ("seed", "instance", "targetRunnerArgs"):
        if field not in fields:
            raise ValueError(f"{key} must contain {{{field}}}.")
    return template


def words(line: str) -> list[str]:
    """Split as a shell would, but expand nothing."""
    return shlex.split(_balanced(line))


def _balanced(text: str) -> str:
    """In text whose quotes do not pair up, they are ordinary characters."""
    try:
        shlex.split(text)
    except ValueError:
        return shlex.join(text.split())
    return text


@dataclass(frozen=True)
class TargetRunner:
    path: Path
    folder: Path
    launcher: str = ""
    template: str = DEFAULT_COMMAND_LINE
    retries: int = 0
    timeout: float | None = None

    def check(self) -> None:
        if not self.folder.is_dir():
            raise ValueError(f"execDir is {self.folder}, which is not a folder.")
        if self.launcher and not shutil.which(self.launcher):
            raise ValueError(f"targetRunnerLauncher is {self.launcher!r}, which is not a program that can be run.")
        if not self.launcher and not shutil.which(self.path):
            raise ValueError(f"{self.path} is not executable. Use chmod +x on it, or set targetRunnerLauncher.")

    def command(self, config_id: int, instance_id: str, seed: int, instance: str, switches: str) -> list[str]:
        texts = (str(config_id), instance_id, str(seed), instance, "", switches, shlex.quote(str(self.path)))
        fields = dict(zip(_FIELDS, map(_balanced, texts), strict=True))
        arguments = words(_FIELD.sub(lambda found: fields.get(found[1], found[0]), self.template))
        if self.launcher and "{targetRunner}" in self.template:
            return [self.launcher, *arguments]
        return [*filter(None, [self.launcher]), str(self.path), *arguments]

    def cost(self, command: list[str], watched_by: IO[bytes]) -> float:
        for _ in range(self.retries):
            try:
                return self._attempt(command, watched_by)
            except TrialFailure:
                continue
        return self._attempt(command, watched_by)

    def _attempt(self, command: list[str], watched_by: IO[bytes]) -> float:
        # Files, not pipes: a chatty runner then costs no memory, and a child that it leaves behind holds nobody up.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            problem = self._execute(command, out, err, watched_by)
            stdout, stderr = _tail(out), _tail(err)
        numbers = [as_number(word) for word in stdout.split()]
        if not problem and len(numbers) in (1, 2) and numbers[0] is not None and None not in numbers:
            return math.inf if math.isinf(numbers[0]) else numbers[0]
        problem = problem or "did not print COST or COST TIME, and nothing else, on standard output"
        raise TrialFailure(
            f"The target runner {problem}.\n  command: {shlex.join(command)}\n  stdout: {stdout}\n  stderr: {stderr}"
        )

    def _execute(self, command: list[str], out: IO[bytes], err: IO[bytes], watched_by: IO[bytes]) -> str:
        """Run the command to its end. Returns what went wrong, if anything."""
        if watched_by.closed:
            raise InterruptedError("The tuning has stopped.")
        try:
            process = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err, start_new_session=True
            )
        except OSError as error:
            return f"could not be started ({error.strerror}); check its #! line, and that its line ends are not CRLF"
        late = threading.Event()

        def time_is_up() -> None:
            late.set()
            watchdog.end_group(process.pid)

        # A timer, because Popen.wait(timeout) polls, which would add up to 50 ms to every run.
        timer = threading.Timer(self.timeout or 0, time_is_up)
        try:
            watched_by.write(b"%d\n" % process.pid)
            if self.timeout:
                timer.start()
            status = process.wait()
        finally:
            timer.cancel()
            watchdog.end_group(process.pid)
        watched_by.write(b"-%d\n" % process.pid)
        if late.is_set():
            return f"was stopped after targetRunnerTimeout, {self.timeout:g} s"
        return f"exited with status {status}" if status else ""

    def fingerprint(self) -> list[str]:
        """Digests of the runner, and of the programs and scripts that it names."""
        with self.path.open(errors="replace") as file:
            text = file.read(100_000)
        mentioned = dict.fromkeys(re.findall(r"[\w~./+-]+", text))
        programs = [
            file
            for file in self.files_among([name for word in mentioned for name in (word, word.lstrip("/"))])
            if file.suffix.lower() in _PROGRAM_SUFFIXES or os.access(file, os.X_OK)
        ]
        return [digest(file) for file in (self.path, *programs)]

    def files_among(self, names: list[str]) -> list[Path]:
        """The files that these words name, from where the runner runs or where it lies."""
        bases = dict.fromkeys((self.folder, self.path.parent))
        paths = [os.path.join(base, os.path.expanduser(name)) for name in names for base in bases]  # noqa: PTH111, PTH118
        return [Path(path) for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)]  # noqa: PTH113


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _tail(file: IO[bytes]) -> str:
    skipped = max(0, file.seek(0, os.SEEK_END) - _MOST_OUTPUT)
    file.seek(skipped)
    return "... " * bool(skipped) + file.read().decode(errors="replace").strip()
