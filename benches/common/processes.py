"""Work in a process of its own, and the memory of a process. Both need Linux."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Callable, Generator
from multiprocessing.connection import Connection
from pathlib import Path


def in_process(
    generator: Callable[[], Generator],
    timeout: float | None = None,
    first_timeout: float | None = None,
    start_method: str = "spawn",
) -> Generator:
    """Runs `generator()` in a new process, and passes on what it yields and what it is sent.

    The process works only while a value is awaited. A value that takes over `timeout` seconds
    raises TimeoutError, and a crash raises ChildProcessError.
    """
    context = multiprocessing.get_context(start_method)
    connection, childs_end = context.Pipe()
    child = context.Process(target=_serve, args=(generator, childs_end), daemon=True)
    child.start()
    childs_end.close()
    try:
        seconds = first_timeout or timeout
        while connection.poll(seconds):
            is_done, value = connection.recv()
            if is_done:
                return
            connection.send((yield value))
            seconds = timeout
        raise TimeoutError(f"no answer in {seconds:g} s")
    except (EOFError, ConnectionError):
        raise ChildProcessError("the process crashed") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.kill()
        child.join()


def _serve(generator: Callable[[], Generator], connection: Connection) -> None:
    # A process group of its own lets the parent end R together with this process.
    os.setpgrp()
    values, request = generator(), None
    with contextlib.suppress(StopIteration):
        while True:
            connection.send((False, values.send(request)))
            request = connection.recv()
    connection.send((True, None))


def megabytes(field: str) -> float:
    """The memory of this process: "VmRSS" is what is resident, and "VmHWM" is the peak of that."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6
