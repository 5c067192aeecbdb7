"""Processes that share one event loop, and can each be killed."""

import asyncio
from contextvars import Context, ContextVar

_current = ContextVar("process", default=None)


def region_of(name):
    return name.partition("-")[0]


class Process:
    def __init__(self, name):
        self.name = name
        self.alive = True
        self.handler = None  # of calls, once it serves
        self.on_death = {}
        self.held = None  # while it is frozen, the callbacks that it has yet to run
        self.tasks = {}  # not a set, whose order would differ from run to run
        self.context = Context()
        self.context.run(_current.set, self)

    def start(self, work):
        return asyncio.get_running_loop().create_task(work, context=self.context.copy())

    def later(self, seconds, callback, *arguments):
        loop, context = asyncio.get_running_loop(), self.context.copy()
        when = loop.time() + seconds
        return loop.call_at(when, self._if_alive, callback, arguments, context=context)

    def _if_alive(self, callback, arguments):
        if self.alive:
            callback(*arguments)

    def freeze(self):
        asyncio.get_running_loop().hold_back = _hold_if_frozen
        self.held = self.held or []

    def thaw(self):
        asyncio.get_running_loop()._ready.extend(self.held or ())
        self.held = None

    def kill(self):
        if self.alive:
            self.thaw()
            self.alive = False
            for task in list(self.tasks):
                task.cancel()
            for notify in list(self.on_death):
                notify()


def _hold_if_frozen(handle):
    process = handle._context.get(_current)
    if is_frozen := process is not None and process.held is not None:
        process.held.append(handle)
    return is_frozen


def owned_task(loop, work, context=None):
    """A task factory that gives each task to the process that started it."""
    task = asyncio.Task(work, loop=loop, context=context)
    if process := (context.get(_current) if context else _current.get()):
        process.tasks[task] = None
        task.add_done_callback(process.tasks.pop)
        if not process.alive:
            task.cancel()
    return task
