"""What a job is. It travels as text, so that workers need no shared disk."""

import linecache
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, reduce
from pathlib import Path
from types import ModuleType

from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.steps import Step, blamed
from sherpa.mapreduce.streaming import Commands

_MODULE = "sherpa_job"  # under which its classes are pickled


@dataclass(frozen=True)
class Script:
    path: str
    source: str


type Job = Script | Commands


@cache
def steps_of(job: Job) -> Sequence[Step | Commands]:
    if isinstance(job, Commands):
        return [job]
    names = {name: each for name, each in vars(_imported(job)).items() if each is not reduce}
    for slip, meant in ("reducer", "reduce"), ("combiner", "combine"), ("partitioner", "partition"):
        if slip in names and meant not in names and "steps" not in names:
            raise BadJob(f"{job.path} has {slip}. Name it {meant}.")
    steps = names.get("steps") or [Step(**{f.name: names.get(f.name) for f in fields(Step)})]
    if not (isinstance(steps, list) and all(isinstance(step, Step) for step in steps)):
        raise BadJob("`steps` must be a list of sherpa.mapreduce.Step.")
    if not (steps[0].map or steps[0].map_batch):
        raise BadJob(f"{job.path} must define map(record) or map_batch(records).")
    if any(step.map and step.map_batch for step in steps):
        raise BadJob("A step has map or map_batch, not both.")
    return steps


def _imported(script: Script) -> ModuleType:
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = script.path
    lines = script.source.splitlines(keepends=True)
    linecache.cache[script.path] = len(script.source), None, lines, script.path  # for tracebacks
    sys.path.insert(0, str(Path(script.path).parent))
    try:
        exec(compile(script.source, script.path, "exec"), vars(module))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the user's
        raise BadJob(str(blamed("Importing", script.path, error))) from None
    return module
