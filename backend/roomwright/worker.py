"""`roomwright worker`: answers the add-on's requests, one at a time, over standard input and output.

A request gets any number of `progress` messages, then one of `result`, `error`, `cancelled` or `unreachable`.
"""

import multiprocessing
import os
import queue
import threading
import time
import traceback
from typing import IO, NoReturn

from . import services, sketches
from .core import messages
from .core.errors import Cancelled, explanation
from .core.messages import Message, MessageError
from .core.scene import Scene

IDLE = 600.0  # s, until a request names another time
LAST_WORDS = 1.0  # s that a job gets to stop once the pipe has closed
PREVIEW_SHARE = 0.1  # of a job's time, at most


class _Inbox:
    """Reads on a thread of its own, so that a running job hears of a cancel."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.requests: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self.cancelled_up_to = -1.0
        threading.Thread(target=self._listen, args=(stream,), daemon=True).start()

    def _listen(self, stream: IO[bytes]) -> None:
        try:
            while message := messages.read(stream):
                if message.kind == "cancel":
                    self.cancelled_up_to = max(self.cancelled_up_to, message.job)
                else:
                    self.requests.put(message)
        except (MessageError, OSError, MemoryError) as error:
            os.write(2, f"{error or 'A request does not fit in memory.'}\n".encode())
            _leave(1)
        self.cancelled_up_to = float("inf")
        self.requests.put(None)
        time.sleep(LAST_WORDS)
        _leave(0)


def serve() -> None:
    """Serve the add-on until it closes the pipe or falls silent."""
    # Libraries print, and child processes inherit: the two pipes move out of their way.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox, idle = _Inbox(incoming), IDLE
    try:
        messages.write(outgoing, Message("state", fields=services.state()))
        while request := inbox.requests.get(timeout=idle):
            idle = request.fields.pop("idle", idle)
            _answer(request, inbox, outgoing)
            del request  # its arrays would otherwise stay until the next one
            messages.write(outgoing, Message("state", fields=services.state()))
    except (queue.Empty, BrokenPipeError):
        pass
    _leave(0)


def _answer(request: Message, inbox: _Inbox, outgoing: IO[bytes]) -> None:
    next_preview = 0.0

    def report(fraction: float, stage: str, preview: Scene | None) -> None:
        nonlocal next_preview
        if request.job <= inbox.cancelled_up_to:
            raise Cancelled
        sketch, started = None, time.monotonic()
        if preview is not None and started >= next_preview:
            sketch = sketches.sketch(preview)
            next_preview = started + (time.monotonic() - started) / PREVIEW_SHARE
        messages.write(outgoing, Message("progress", request.job, {"fraction": fraction, "stage": stage}, sketch))

    try:
        report(0.0, "Loading the models", None)
        messages.write(outgoing, services.SERVICES[request.kind](request, report))
    except Cancelled:
        messages.write(outgoing, Message("cancelled", request.job))
    except Exception as error:  # One failed job must not cost the next its loaded models.
        messages.write(outgoing, Message("error", request.job, {"text": _explain(error)}))


def _explain(error: Exception) -> str:
    if known := explanation(error):
        return known
    traceback.print_exception(error)
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:160]
    return f"The backend failed ({cause}). Try another seed, and please report it."


def _leave(status: int) -> NoReturn:
    """Python's own exit would wait for the job, and for the thread that reads."""
    for child in multiprocessing.active_children():
        child.kill()
    os._exit(status)


if __name__ == "__main__":
    serve()
