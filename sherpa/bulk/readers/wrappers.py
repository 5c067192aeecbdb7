"""Noticing an object of records inside another object, as in {"users": {"ann": {...}}}."""

from collections import Counter
from collections.abc import Iterable, Iterator

from sherpa.bulk.readers.json_splitting import UNWRAP_HINT, Item
from sherpa.bulk.rows import Problem, bad_line
from sherpa.model.errors import excerpt

# An object with more members than this is the records themselves.
_WRAPPER_MEMBERS = 10


def holds_only_objects(value: object) -> bool:
    if not (isinstance(value, tuple) and value):
        return False
    return all(isinstance(inner, tuple) for _, inner in value)


def refusing_wrappers(items: Iterable[Item | Problem]) -> Iterator[Item | Problem]:
    """The same members, with a refusal at their end if one of a few holds the real records."""
    few: list[Item] = []
    rest = iter(items)
    for item in rest:
        yield item
        if len(few) == _WRAPPER_MEMBERS:
            yield from rest
            return
        if isinstance(item, Item):
            few.append(item)
    uses = Counter(name for item in few for name in _names(item.value))
    for item in few:
        # Records have field names in common, and the parts of a wrapper do not.
        unlike_others = all(uses[name] == 1 for name in _names(item.value))
        if holds_only_objects(item.value) and unlike_others:
            raise bad_line(
                item.line,
                f"The member {excerpt(item.name or '')} holds only objects, but would be a "
                f"single record. {UNWRAP_HINT} If it is one record, pass --format json.",
            )


def _names(value: object) -> set[str]:
    return {name for name, _ in value} if isinstance(value, tuple) else set()
