"""What must hold between a file's settings. No I/O, so any machine can check the whole file."""

import re
from collections.abc import Iterator, Mapping

from sherpa.deployment.defaults import BROKER_PATTERN, check_archive_url
from sherpa.deployment.schema import BadSetting, Deployment, Listener, Notifier, Region, Replicator
from sherpa.model import limits
from sherpa.model.atlas import checked_region_name
from sherpa.model.errors import BadRequest, unknown_name

type _Problems = Iterator[tuple[str, str]]  # each with its setting

_is_name = re.compile(r"[a-z][a-z0-9-]{0,62}").fullmatch
_is_host = re.compile(r"[\w.-]+|[0-9A-Fa-f.]*(:[0-9A-Fa-f.]*){2,7}", re.ASCII).fullmatch
_is_loopback = re.compile(r"localhost|127(\.\d{1,3}){3}|::1").fullmatch
_is_etcd_url = re.compile(rf"https?://{BROKER_PATTERN}/?").fullmatch
_OR_SAY_SO = "or set plain_text = true if nobody else can read or write this network."


def check(deployment: Deployment) -> None:
    for part in _regions, _processes, _exposure:
        for setting, problem in part(deployment):
            raise BadSetting(setting, problem)


def _regions(deployment: Deployment) -> _Problems:
    regions, founders, dfs = deployment.regions, deployment.founders, deployment.dfs
    if not 1 <= len(regions) <= limits.REGIONS:
        yield "regions", f"Describe from 1 to {limits.REGIONS}."
    for name, region in regions.items():
        try:
            checked_region_name(name)
        except BadRequest as error:
            yield f"regions.{name}", str(error)
        for setting, problem in _region(deployment, name, region):
            yield f"regions.{name}.{setting}", problem
    if (len(regions) > 1 and not founders) or len(set(founders)) < len(founders):
        yield "founders", "List the regions that the cluster began with, once each, in order."
    for setting, names in ("founders", founders), ("dfs.region", [dfs.region] if dfs else []):
        for name in set(names) - regions.keys():
            yield setting, str(unknown_name("region", name, regions))
    if dfs and not (dfs.namenodes and dfs.datanodes):
        yield "dfs", "It needs at least one of namenodes, and one of datanodes."


def _region(deployment: Deployment, name: str, region: Region) -> _Problems:
    if not region.controllers:
        yield "controllers", "A region needs at least one."
    if len(region.controllers) > 1 and not region.etcd:
        yield "etcd", "Several controllers share their state through etcd. List its URLs."
    if not all(map(_is_etcd_url, region.etcd)):
        yield "etcd", 'Give URLs such as "https://etcd-1:2379".'
    if not region.units:
        yield "units", "A region needs at least one."
    for copy, entry in region.units.items():
        if not re.fullmatch(rf"{name}-[1-9][0-9]{{0,8}}", entry.unit):
            yield f"units.{copy}.unit", f"This region's units are {name}-1, {name}-2 and so on."
    if len(deployment.regions) > 1 and not region.replicators:
        yield "replicators", "With several regions, each needs at least one."
    if not all(re.fullmatch(BROKER_PATTERN, broker) for broker in region.kafka):
        yield "kafka", 'Give brokers such as "kafka-1:9092".'
    if region.notifiers and not region.kafka:
        yield "kafka", "The notifiers need Kafka. List its brokers."
    if region.archivers and region.archive.startswith("dfs:") and not deployment.dfs:
        yield "archive", "There is no [dfs] to keep it in. Describe one, or give another URL."
    if "://" not in region.archive and not region.archive.startswith("/"):
        yield "archive", "Give a URL, or a path that starts with /."
    try:
        check_archive_url(region.archive)
    except ValueError as error:
        yield "archive", str(error)
    yield from _shares("replicators", region.replicators)
    yield from _shares("notifiers", region.notifiers)


def _shares(setting: str, entries: Mapping[str, Replicator | Notifier]) -> _Problems:
    shares = {entry.share for entry in entries.values()}
    for share in set(range(1, max(shares, default=0))) - shares:
        yield setting, f"None has share = {share}, so that part of the work would not be done."


def _processes(deployment: Deployment) -> _Problems:
    owners: dict[object, str] = {}  # of names, ports and folders
    for process in deployment.processes():
        at, entry = process.setting, process.entry
        if not _is_name(process.name):
            yield at, "A name has lower-case letters, digits and '-', and begins with a letter."
        claims: dict[str, object] = {at: process.name}
        if isinstance(entry, Listener):
            if not _is_host(entry.host) or entry.host in ("0.0.0.0", "::"):
                yield f"{at}.host", "Give the name or address by which others reach it, alone."
            for setting in "port", "http_port", "folder":
                if value := getattr(entry, setting, None):
                    claims[f"{at}.{setting}"] = entry.host, value
        for setting, claim in claims.items():
            if owners.setdefault(claim, setting) != setting:
                yield setting, f"This is the same as {owners[claim]}. Change one of them."


def _exposure(deployment: Deployment) -> _Problems:
    if deployment.tls and deployment.plain_text:
        yield "plain_text", "This contradicts [tls]. Take one of them out."
    hosts = {"bind": deployment.bind}
    for process in deployment.processes():
        if isinstance(entry := process.entry, Listener):
            hosts |= {f"{process.setting}.host": entry.host, f"{process.setting}.bind": entry.bind}
    reached = {at: host for at, host in hosts.items() if host and at.endswith(".host")}
    near = [at for at, host in reached.items() if _is_loopback(host)]
    for setting, host in hosts.items():
        if host is not None and not _is_loopback(host):
            if not deployment.tokens:
                yield setting, f"{host!r} is beyond loopback, which needs tokens = true."
            if not (deployment.tls or deployment.plain_text):
                yield setting, f"{host!r} is beyond loopback. Add [tls], {_OR_SAY_SO}"
    if 0 < len(near) < len(reached):
        yield near[0], "Other machines cannot reach a loopback address. Give this machine's name."
    for name, region in deployment.regions.items():
        for url in region.etcd:
            host = re.sub(r"^\w+://\[?|\]?:\d+/?$", "", url)
            if url.startswith("http:") and not (_is_loopback(host) or deployment.plain_text):
                yield f"regions.{name}.etcd", f"{url} is beyond loopback. Use https, {_OR_SAY_SO}"
