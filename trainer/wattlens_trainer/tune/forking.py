"""Work under a time limit. isl can be stopped only by ending its process, and its objects cannot be sent to one."""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)
Result = TypeVar("Result")


def within(limit_s: float, work: Callable[[Item], Result], items: Sequence[Item]) -> dict[Item, Result]:
    """Each in a fork, side by side. One that takes longer is left out; a limit of 0 is none."""
    context, pipes, found = multiprocessing.get_context("fork"), {}, {}
    with ExitStack() as stack:
        for item in items:
            reader, writer = context.Pipe(duplex=False)
            pipes[item] = stack.enter_context(reader)
            with writer:
                child = context.Process(target=_answer, args=(writer, limit_s, work, item))
                child.start()
            stack.callback(child.join)
            stack.callback(child.kill)
        for item, pipe in pipes.items():
            with suppress(EOFError):
                found[item] = pipe.recv()
    for result in found.values():
        if isinstance(result, Exception):
            raise result
    return found


def _answer(pipe: Connection, limit_s: float, work: Callable[[Item], object], item: Item) -> None:
    # Python's handlers would wait for isl. With its own alarm, a fork also ends if its parent is killed.
    for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, limit_s)
    try:
        result = work(item)
    except Exception as error:
        result = error
    signal.setitimer(signal.ITIMER_REAL, 0)
    pipe.send(result)
