"""Running one job, from its input's files to its output."""

import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import filterfalse
from tempfile import TemporaryDirectory, mkdtemp

from sherpa.dfs.client.places import Places, is_local, without_password
from sherpa.mapreduce.bridges import Bridge
from sherpa.mapreduce.dispatcher import Dispatcher
from sherpa.mapreduce.errors import BadJob, JobFailed
from sherpa.mapreduce.history import Chronicler, History, new_id
from sherpa.mapreduce.inputs.reading import Reading
from sherpa.mapreduce.inputs.splits import Format, InputFile, input_files
from sherpa.mapreduce.jobs import Job, Script, steps_of
from sherpa.mapreduce.outputs import Writing
from sherpa.mapreduce.records import JobRecord
from sherpa.mapreduce.runners import Runner
from sherpa.mapreduce.stages import Source, StepRun, sources_in
from sherpa.mapreduce.staging import Staging, discard_tree, remove_tree
from sherpa.mapreduce.tasks import Setting
from sherpa.model.errors import SherpaError


@dataclass(frozen=True, kw_only=True)
class Request:
    job: Job
    name: str
    inputs: list[str]
    output: str
    input_format: Format | None
    reading: Reading
    writing: Writing
    reducers: int | None
    sorted: bool
    memory_bytes: int
    split_bytes: int | None
    task_seconds: float
    bridge: Bridge
    transit_url: str  # where a bridge's files go, if workers do not share our disk


def run_job(
    request: Request,
    places: Places,
    runner: Runner,
    history: History,
    watch: Callable[[JobRecord], None],
) -> JobRecord:
    """Closes the runner. Raises `JobFailed`, or `BadJob` if the job did not begin."""
    now = time.time()
    *inputs, output = map(without_password, (*request.inputs, request.output))
    record = JobRecord(new_id(), request.name, inputs, output, now, now)
    with ExitStack() as stack:
        stack.callback(runner.close)
        _check(request, runner)
        bridge, clearing = request.bridge, stack.enter_context(ExitStack())
        transit = _transit(request, places, runner, record.id, clearing)
        plain = filterfalse(bridge.handles, request.inputs)
        files = [f for url in plain for f in input_files(places, url, request.input_format)]
        output = request.output
        if bridge.handles(output):
            bridge.check(output)
            output = f"{transit}/output"
        staging = Staging(places, output, record.id)
        chronicler = stack.enter_context(Chronicler(history, record))

        def on_turn() -> None:
            watch(record)
            if chronicler.stop_wanted:
                raise JobFailed(f"Job {record.id} was killed.")

        stack.callback(staging.clear)
        scratch = f"{staging.url}/scratch"
        if runner.shares_disk:
            scratch = stack.enter_context(TemporaryDirectory(prefix="sherpa-job-"))
        stack.callback(runner.close)  # before the folders that its attempts write to are removed
        parts = request.reading, request.writing, request.memory_bytes, scratch, staging.url
        setting = Setting(request.job, places, *parts, key=secrets.token_bytes(32))
        dispatcher = Dispatcher(runner, setting, record, request.task_seconds, on_turn)
        try:
            staging.begin()
            for number, url in enumerate(filter(bridge.handles, request.inputs)):
                bridge.fetch(url, copy := f"{transit}/input-{number}", on_turn)
                files += input_files(places, copy, "jsonl")
            urls = _run_steps(request, setting, dispatcher, files)
            staging.commit({request.writing.part_name(n): url for n, url in enumerate(urls)})
            if output != request.output:
                runner.close()
                try:
                    record.counters |= bridge.deliver(output, request.output, on_turn)
                except SherpaError as error:
                    clearing.pop_all()
                    kept = f"The job's output is kept in {without_password(output)}."
                    raise JobFailed(f"{error}\n{kept}") from None
        except (SherpaError, OSError, KeyboardInterrupt) as error:
            was_killed = chronicler.stop_wanted or isinstance(error, KeyboardInterrupt)
            record.state = "killed" if was_killed else "failed"
            record.error = str(error)
            dispatcher.abandon()
            raise
        record.state = "succeeded"
    return record


def _transit(request: Request, places: Places, runner: Runner, job: str, stack: ExitStack) -> str:
    """A folder for what crosses the bridge, which goes when the stack ends."""
    if not any(map(request.bridge.handles, [*request.inputs, request.output])):
        return ""
    if runner.shares_disk:
        url = mkdtemp(prefix="sherpa-job-")
    else:
        url = f"{request.transit_url.removesuffix('/')}/sherpa-job-{job}"
    stack.callback(discard_tree, places, url)
    return url


def _check(request: Request, runner: Runner) -> None:
    if request.sorted and steps_of(request.job)[-1].partition:
        raise BadJob("--sorted chooses the partitions, so the job cannot have its own partition.")
    steps_of(request.job)
    if any(url.startswith("memory://") for url in (*request.inputs, request.output)):
        raise BadJob("Each process has a memory:// of its own, so a job cannot use it.")
    if request.reading.encoding != "utf-8" and any(map(request.bridge.handles, request.inputs)):
        raise BadJob("--encoding is for all the inputs, and one of these is always UTF-8.")
    if (
        request.writing.format != "jsonl"
        and isinstance(request.job, Script)
        and request.bridge.handles(request.output)
    ):
        raise BadJob(f"As text, values would lose their types on the way to {request.output}.")
    if not runner.shares_disk and (
        local := next(
            filter(is_local, [*request.inputs, request.output, request.transit_url]), None
        )
    ):
        raise BadJob(f"{local} is on this machine's disk, which workers may not have. Use dfs:///.")


def _run_steps(
    request: Request, setting: Setting, dispatcher: Dispatcher, files: list[InputFile]
) -> list[str]:
    steps, sources = steps_of(request.job), sources_in(dispatcher, files, request.split_bytes)
    for number, step in enumerate(steps):
        is_last = number + 1 == len(steps)
        run = StepRun(dispatcher, number, f" {number + 1}" * (len(steps) > 1), sources)
        if step.shuffles or (is_last and request.sorted):
            results = run.shuffle(request.reducers, is_last and request.sorted)
        else:
            results = run.map_only()
        if not is_last:
            remove_tree(setting.places, f"{setting.scratch_url}/{number}")
            sources = [Source(each, each.size) for each in results if each.size]
    return results
