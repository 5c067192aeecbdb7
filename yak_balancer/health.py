"""Telling a unit that is unwell from one that is merely busy."""

import numpy as np

from yak_balancer.load import Load, column
from yak_balancer.settings import Settings

_EXPLAINED_BY_LOAD = 1.25  # times its fair share


def ailments(load: Load, settings: Settings) -> dict[int, str]:
    if load.serving.sum() < 2:
        return {}
    heat, errors, latency = (column(load.units, name) for name in ("heat", "errors", "latency_ms"))
    usual = np.quantile(latency[load.serving], 0.5, method="lower")
    judged = load.serving & (heat > 0) & (heat <= _EXPLAINED_BY_LOAD * load.fair_shares(load.heat))
    slow = judged & (latency > max(settings.slow_ms, settings.slow_factor * usual))
    failing = judged & (errors >= 1) & (errors > settings.failing_share * heat)
    found = {
        int(at): f"it was slow ({latency[at]:,.0f} ms, where {usual:,.1f} is usual)"
        for at in np.flatnonzero(slow)
    }
    for at in np.flatnonzero(failing):
        found[int(at)] = f"it was failing {errors[at] / heat[at]:.0%} of its requests"
    return found
