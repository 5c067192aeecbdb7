"""The faults. Each is a context manager that gives its description, and is undone on leaving."""

import shutil
import signal
from contextlib import contextmanager

from tests.chaos.world import ETCD, REGIONS, ROLES, names_of


def _twin_of(name):
    return name[:-1] + ("b" if name.endswith("a") else "a")


class Faults:
    def __init__(self, site, random):
        self._site, self._random = site, random
        self._busy = set()  # processes that a fault in force has stopped
        self._roles = {}

    def begin_round(self):
        self._busy.clear()
        copies = (copy for region in REGIONS for copy in self._site.copies(region).values())
        self._roles = {copy.name: copy.role for copy in copies}

    def kill(self):
        return self._killed(self._victim())

    @contextmanager
    def freeze(self):
        process = self._site.processes[name := self._victim()]
        process.send_signal(signal.SIGSTOP)
        yield name
        process.send_signal(signal.SIGCONT)

    @contextmanager
    def wipe(self):
        """Whether the other copy is in sync is asked only once this one is dead. Before that, this
        one could still have it dropped, and go on to acknowledge writes alone."""
        site, name = self._site, self._victim("unit")
        with self._killed(name):
            copies = site.copies(name.partition("-")[0])
            twin = copies.get(_twin_of(name))
            # As primary it can no longer be dropped, even by a call that is still on its way.
            is_safe = twin and (twin.role == "primary" or site.becomes_primary(twin.name))
            if is_safe:
                shutil.rmtree(site.folder / "data" / name)
            yield name if is_safe else None

    def one_way(self):
        return self._parted(both_ways=False)

    def two_way(self):
        return self._parted(both_ways=True)

    @contextmanager
    def switch(self):
        """By command, or by SIGTERM."""
        site, region = self._site, self._random.choice(REGIONS)
        self._busy |= {_twin_of(name) for name in self._busy}
        name, by_command = self._victim("unit", region), self._random.random() < 0.5
        twin = _twin_of(name)
        self._busy.add(twin)
        if (copy := site.copies(region).get(name)) is None:
            yield None
        elif by_command:
            standby = twin if copy.role == "primary" else name
            yield f"to {standby}" if site.promote(region, standby) else None
        else:
            process = site.processes[primary := name if copy.role == "primary" else twin]
            process.terminate()
            assert process.wait(60) == 0, site.log(primary)[-2000:]
            yield f"from {primary}"
            site.revive(primary)

    @contextmanager
    def _killed(self, name):
        self._site.kill(name)
        yield name
        self._site.revive(name)

    @contextmanager
    def _parted(self, both_ways):
        random, hosts = self._random, self._site.hosts
        region, name = random.choice(REGIONS), random.choice(list(ROLES))
        unit = self._mostly_primary(random.choice(names_of("unit", region)))
        controllers = names_of("controller", region)
        whole = [each for each in ROLES if each.startswith(region)]
        sides = random.choice(
            [
                ([name], [each for each in ROLES if each != name]),
                *[([unit], [each for each in ROLES if each != unit])] * 3,
                ([unit], [_twin_of(unit)]),
                ([unit], controllers),
                (controllers[: random.randint(1, 2)], ETCD),
                (whole, [each for each in ROLES if each not in whole + ETCD]),
            ]
        )
        ways = random.sample([sides, sides[::-1]], 2 if both_ways else 1)
        for way in ways:
            hosts.cut(*way)
        yield " to ".join(
            ",".join(s) if len(s) < 4 else f"{s[0]} and {len(s) - 1}" for s in ways[0]
        )
        for way in ways:
            hosts.heal(*way)

    def _victim(self, role=None, region=""):
        """Units twice as often as their number would give."""
        free = [name for name in ROLES if name not in self._busy and name.startswith(region)]
        units = [name for name in free if ROLES[name] == "unit"]
        name = self._random.choice(units if role else free + units)
        self._busy.add(name := self._mostly_primary(name) if name in units else name)
        return name

    def _mostly_primary(self, name):
        """That copy or its twin. A standby's troubles put less at risk."""
        wanted = "primary" if self._random.random() < 0.8 else "standby"
        twin = self._roles.get(_twin_of(name))
        return _twin_of(name) if twin == wanted and _twin_of(name) not in self._busy else name
