"""The rules, most urgent first. Each is a pure function that gives its next action, or None."""

from collections.abc import Callable

from yak_balancer.actions import Action
from yak_balancer.load import Load
from yak_balancer.rules.heat import cool_hot_unit, fill_new_unit
from yak_balancer.rules.size import free_space, merge_cold_neighbours, split_large_shard
from yak_balancer.settings import Settings

type Rule = Callable[[Load, Settings], Action | None]

RULES: dict[str, Rule] = {
    "space": free_space,
    "heat": cool_hot_unit,
    "size": split_large_shard,
    "fill": fill_new_unit,
    "cold": merge_cold_neighbours,
}
