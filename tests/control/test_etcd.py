"""The catalog in real etcd, when replies are lost, space runs out, and members fail."""

import asyncio
import signal
import ssl

import pytest
from msgspec.structs import replace

from sherpa.control.etcd.members import Members, NoAnswer
from sherpa.model.errors import CannotStart, Deposed, DiskFull
from tests.certificates import issue
from tests.control.helpers import FIRST, catalog_of, leading, until
from tools.etcd import QUICK_ELECTIONS, Etcd

pytestmark = pytest.mark.needs_tools


@pytest.fixture
async def operator(etcd):
    return Members(etcd.urls, None, seconds=10)


async def test_a_save_leaves_one_head_and_its_own_parts(etcd, operator, name):
    state = await leading(etcd.urls, f"{name}/")
    await state.save(catalog_of(1_200_000))
    await state.save(FIRST)
    term = (await operator.get(f"{name}/leader".encode())).entry.create_revision
    save = b"%020d-%020d" % (term, 2)
    everything = {"key": f"{name}/".encode(), "range_end": f"{name}0".encode()}
    head, leader, part = (await operator.call("kv/range", everything)).kvs
    assert head.value == b'{"format":1,"region":"east","save":"%b","parts":1}' % save
    assert leader.value == b"controller"
    assert part == (await operator.get(b"%b/parts/%b/0000" % (name.encode(), save))).entry


async def test_a_leader_that_lost_its_key_saves_nothing(etcd, operator, name):
    old = await leading(etcd.urls, name)
    await operator.call("kv/deleterange", {"key": f"{name}/leader".encode()})
    new = await leading(etcd.urls, name)
    with pytest.raises(Deposed):
        await old.save(FIRST)
    assert not old.may_serve()
    with pytest.raises(Deposed):
        await old.keep_leading()
    assert await new.load() is None


async def test_lost_replies_and_late_copies_do_no_harm(etcd, operator, name, monkeypatch):
    call, sent = Members.call, []

    async def lose_first_reply(members, path, request):
        reply = await call(members, path, request)
        if path == "kv/txn" and request not in sent:
            sent.append(request)
            raise NoAnswer
        return reply

    with monkeypatch.context() as patch:
        patch.setattr(Members, "call", lose_first_reply)
        state = await leading(etcd.urls, name)
        await state.save(catalog_of(600_000))
        await state.save(FIRST)
    assert [(await operator.call("kv/txn", late)).succeeded for late in sent] == [False] * 4
    assert await state.load() == FIRST


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (b'{"format":2}', "is in format 2.*Upgrade"),
        (b"hello", "is not Sherpa's"),
        (b'{"format":1,"region":"west","save":"1","parts":1}', "of region west.*is of east"),
        (b'{"format":1,"region":"east","save":"1","parts":1}', "damaged"),
    ],
)
async def test_what_it_cannot_use_is_refused(etcd, operator, name, head, message):
    await operator.call("kv/put", {"key": f"{name}/head".encode(), "value": head})
    with pytest.raises(CannotStart, match=message):
        await (await leading(etcd.urls, name)).load()


async def test_a_full_etcd_says_so_and_keeps_the_last_catalog(tmp_path):
    """Over TLS, which spares starting another."""
    tls = issue(tmp_path)
    context = ssl.create_default_context(cafile=tls.authority)
    context.load_cert_chain(tls.certificate, tls.key)
    options = *QUICK_ELECTIONS, "--quota-backend-bytes=2000000"
    with Etcd(tmp_path, options=options, tls=tls) as etcd:
        state = await leading(etcd.urls, "east", tls=context)
        keeping = asyncio.create_task(state.keep_leading())
        with pytest.raises(DiskFull, match=r"is full.*alarm disarm"):
            for version in range(200):
                await state.save(replace(catalog_of(400_000), version=version))
        assert (await state.load()).version == version - 1
        assert state.may_serve()
        keeping.cancel()


async def test_it_leads_through_a_frozen_member_and_waits_out_a_dead_etcd(tmp_path):
    with Etcd(tmp_path, count=3, options=QUICK_ELECTIONS) as etcd:
        state = await leading(etcd.urls, "east")
        keeping = asyncio.create_task(state.keep_leading())
        etcd.members[0].process.send_signal(signal.SIGSTOP)
        await state.save(FIRST)
        await until(state.may_serve)

        etcd.kill()
        saving = asyncio.create_task(state.save(replace(FIRST, version=1)))
        await until(lambda: not state.may_serve())
        await asyncio.to_thread(etcd.start)
        await saving
        await until(state.may_serve)
        assert (await state.load()).version == 1 and not keeping.done()
        keeping.cancel()
