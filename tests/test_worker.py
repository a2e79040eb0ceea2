"""The real worker process, over its pipes."""

import subprocess
import sys

import pytest

from roomwright.core import messages
from roomwright.core.messages import Message
from roomwright.core.scene import Scene

EXPORT = {"name": "plan.txt", "ceilings": False, "offset": [0, 0, 0]}
LARGE = {"region": [(0, 0), (90, 45), 0, None]}


@pytest.fixture
def worker():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-I", "-m", "roomwright", "worker"], **pipes) as process:
        yield process
        process.kill()


def answer(worker):
    while (message := messages.read(worker.stdout)).kind in ("state", "progress"):
        pass
    return message


def ask(worker, message):
    messages.write(worker.stdin, message)
    return answer(worker)


def test_it_lists_its_styles_at_once_and_exits_when_the_pipe_closes(worker):
    assert messages.read(worker.stdout).fields["styles"]["home"] == "rooms"
    worker.stdin.close()
    assert worker.wait(30) == 0


def test_a_failed_request_is_one_sentence_and_the_next_is_served(worker, flat):
    refused = ask(worker, Message("export", 1, EXPORT | {"name": "plan.doc"}, Scene(flat)))
    assert (refused.kind, refused.job) == ("error", 1) and "suffix" in refused.fields["text"]
    assert ask(worker, Message("dance", 2)).kind == "error"
    assert ask(worker, Message("export", 3, EXPORT, Scene(flat))).file.startswith(b"make_wall")


def test_bytes_that_are_no_message_end_it_without_a_traceback(worker):
    _, complaint = worker.communicate(b"GET / HTTP/1.1\r\nHost: example\r\n\r\n", timeout=30)
    assert worker.returncode == 1 and b"not Roomwright" in complaint and b"Traceback" not in complaint


def test_a_running_job_shows_previews_and_stops_for_a_cancel_or_a_closed_pipe(worker):
    for job in (1, 2):
        messages.write(worker.stdin, Message("extend", job, LARGE, Scene()))
        while (message := messages.read(worker.stdout)).scene is None or not len(message.scene.points):
            assert message.kind in ("state", "progress"), message.fields
        assert message.kind == "progress" and len(message.scene.colours) == len(message.scene.points)
        if job == 1:
            assert ask(worker, Message("cancel", job)).kind == "cancelled"
    worker.stdin.close()
    assert worker.wait(30) == 0
