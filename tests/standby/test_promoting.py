import pytest

from sherpa import CopyStatus
from sherpa.api.admin.standbys import why_not


def copies(primary_up, **standby):
    standing = {"in_sync": False, "up": True} | standby
    return [
        CopyStatus("a", "", "primary", True, primary_up),
        CopyStatus("b", "", "standby", **standing),
    ]


@pytest.mark.parametrize(
    ("group", "found", "force", "obstacle"),
    [
        ("east-1", copies(True, in_sync=True, up=False), False, "b is down"),
        ("namenode", copies(True), True, "catching up"),
        ("namenode", copies(False, seeding=True), True, "catching up"),
        ("namenode", copies(True, diverged=True), True, "has writes that the primary lacks"),
        ("namenode", copies(False), False, "--force"),
        ("east-1", copies(False), True, "unit rebuild east-1"),
    ],
)
def test_a_promotion_that_would_lose_writes_is_refused(group, found, force, obstacle):
    assert obstacle in why_not(group, "b", found, force)


def test_a_lost_namenode_can_be_given_up():
    assert why_not("namenode", "b", copies(False), force=True) is None
