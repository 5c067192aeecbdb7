"""YAK and the notifier, which are programs of their own and know only the public API."""

from pathlib import Path

from sherpa.cli.supervisor import Program


def yak_program(name: str, url: str, token: str | None, settings: Path | None) -> Program:
    return Program("yak", name, ["yak_balancer", "run", *_options(url, settings)], token=token)


def notifier_program(
    name: str,
    url: str,
    token: str | None,
    settings: Path | None,
    brokers: str,
    segment: tuple[int, int],
) -> Program:
    own = f"--kafka={brokers}", f"--segment={segment[0]}", f"--segments={segment[1]}"
    return Program("notifier", name, ["notifier", *_options(url, settings), *own], token=token)


def _options(url: str, settings: Path | None) -> list[str]:
    return [f"--url={url}", "--supervised", *([f"--settings={settings}"] if settings else [])]
