"""The backend's process. Two threads move its bytes, so a full pipe never blocks Blender. Nothing here uses bpy."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from typing import IO, Any

from ..core import messages
from ..core.errors import InputError
from ..core.messages import Message, MessageError

PATIENCE = 2.0  # s after a cancel, before a backend that has not stopped counts as stuck


class Child:
    """A process that is ended together with its own children, and whose output can be read."""

    def __init__(self, command: list[str], variables: dict[str, str], piped: bool) -> None:
        self.log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        inherited = {name: value for name, value in os.environ.items() if name not in ("PYTHONHOME", "PYTHONPATH")}
        try:
            self.process: Any = subprocess.Popen(
                command,
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else self.log,
                stderr=self.log,
                env=inherited | variables,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            self.log.close()
            raise InputError(
                f"Cannot start {command[0]} ({error.strerror}). Check the command in Roomwright's preferences."
            ) from error

    def lines(self) -> list[str]:
        """The last few."""
        self.log.seek(max(self.log.seek(0, os.SEEK_END) - 1000, 0))
        return self.log.read().decode(errors="replace").strip().splitlines()

    def kill(self) -> None:
        if self.process.poll() is None:
            if sys.platform == "win32":
                subprocess.run(["taskkill", "/F", "/T", "/PID", str(self.process.pid)], capture_output=True)
            else:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Backend(Child):
    def __init__(self, command: list[str], device: str) -> None:
        super().__init__(command, {"ROOMWRIGHT_DEVICE": device} if device else {}, piped=True)
        self.answers: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self.state: dict[str, Any] = {}
        self._frames: queue.SimpleQueue[list[bytes | memoryview] | None] = queue.SimpleQueue()
        self._cancelled: tuple[int, float] = (0, 0.0)
        self._finished = 0
        self._threads = [
            threading.Thread(target=self._listen, args=(self.process.stdout,), daemon=True),
            threading.Thread(target=self._speak, args=(self.process.stdin,), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    @property
    def usable(self) -> bool:
        job, since = self._cancelled
        return self.process.poll() is None and (self._finished >= job or time.monotonic() - since < PATIENCE)

    def send(self, message: Message) -> None:
        self._frames.put(messages.encode(message))

    def cancel(self, job: int) -> None:
        self._cancelled = job, time.monotonic()
        self.send(Message("cancel", job))

    def stop(self) -> None:
        self.kill()
        for thread in self._threads:
            thread.join(PATIENCE)
        self.log.close()

    def _listen(self, stream: IO[bytes]) -> None:
        fault = ""
        try:
            while message := messages.read(stream):
                if message.kind == "state":
                    self.state = message.fields
                    continue
                if message.kind != "progress":
                    self._finished = message.job
                self.answers.put(message)
            self.process.wait(PATIENCE)
        except (MessageError, MemoryError, subprocess.TimeoutExpired) as error:
            fault = str(error)
        self.kill()
        stream.close()
        self._frames.put(None)
        status = self.process.returncode
        cause = fault or ("".join(self.lines()[-1:]) if status > 0 else "") or f"exit status {status}"
        self.answers.put(Message("stopped", fields={"status": status, "cause": cause[:160].rstrip(".")}))

    def _speak(self, stream: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stream:  # `_listen` reports a backend that has gone
            while frame := self._frames.get():
                stream.writelines(frame)
                stream.flush()
                del frame
