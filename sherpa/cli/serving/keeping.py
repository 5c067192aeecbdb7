"""Running YAK or a notifier as a child, for as long as this process has the job."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sherpa.cli.sdk_programs import notifier_program, yak_program
from sherpa.cli.supervisor import Child, Program
from sherpa.control.calls import Hold
from sherpa.deployment.configs import Configs
from sherpa.deployment.schema import Notifier, Process
from sherpa.roles.connecting import Wiring
from sherpa.roles.tenure import Tenure, Term
from sherpa.runtime.groups import task_group


@asynccontextmanager
async def keeping(process: Process, configs: Configs, tenure_seconds: float) -> AsyncIterator[None]:
    job, program = _job_of(process, configs)

    async def work(_: Term) -> None:
        child = Child(program, on_restart=lambda: None)
        try:
            await child.start()  # if it cannot, this process ends, and a spare takes over
            await asyncio.Future()
        finally:
            await child.stop()

    wiring, hold = Wiring(configs.common(process.name)), Hold(job, process.name, tenure_seconds)
    await wiring.directory()  # so that it is not called healthy before it can be given the job
    async with task_group() as tasks:
        running = tasks.create_task(Tenure(wiring.controller, hold, may_overlap=True).run(work))
        yield
        running.cancel()


def _job_of(process: Process, configs: Configs) -> tuple[str, Program]:
    region, reach = configs.region, (process.name, configs.url, configs.token)
    if not isinstance(entry := process.entry, Notifier):
        return "balancing", yak_program(*reach, region.yak_settings)
    segment = entry.share - 1, max(each.share for each in region.notifiers.values())
    program = notifier_program(*reach, region.kafka_settings, ",".join(region.kafka), segment)
    return f"publishing of share {entry.share}", program
