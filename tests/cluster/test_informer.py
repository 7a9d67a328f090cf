import json
import threading

import pytest

from planner.cluster import client as client_module
from planner.cluster import informer as informer_module
from planner.cluster.errors import Forbidden
from planner.cluster.informer import Informer
from planner.kube.objects import Address, dig, name_of, uid_of
from tests.support.fake_server import CONFIG_MAPS, ok, refuse, stall
from tests.support.proxy import Faults
from tests.support.waiting import eventually


def informer_for(cluster, namespace, changes=None, **options):
    def record(change, manifest):
        changes.append((change, name_of(manifest)))

    ours = "metadata.name!=kube-root-ca.crt"
    return Informer(
        cluster, "v1", "ConfigMap", namespace, fields=ours, on_change=None if changes is None else record, **options
    )


def remove(cluster, live):
    cluster.delete(Address.of(live), uid=uid_of(live))


def test_changes_arrive_in_order_and_trimmed(cluster, namespace, config_map):
    first = cluster.create(config_map())
    changes = []
    with informer_for(
        cluster, namespace, changes, keep=lambda found: {"metadata": {"name": name_of(found)}}
    ) as informer:
        assert informer.live
        assert changes == [("ADDED", "a")]
        cluster.apply(config_map(key="new"))
        cluster.create(config_map("b"))
        remove(cluster, first)
        eventually(lambda: len(changes) == 4)
        assert changes[1:] == [("MODIFIED", "a"), ("ADDED", "b"), ("DELETED", "a")]
        assert informer.items() == [informer.get(namespace, "b")] == [{"metadata": {"name": "b"}}]
    assert not informer.live


def test_what_changed_during_an_outage_is_reported_afterwards(cluster, proxy, proxied, namespace, config_map):
    live = {name: cluster.create(config_map(name)) for name in ("same", "changed", "gone", "reborn")}
    changes = []
    with informer_for(proxied, namespace, changes) as informer:
        changes.clear()
        proxy.outage = True
        eventually(lambda: not informer.live)
        cluster.apply(config_map("changed", key="new"))
        remove(cluster, live["gone"])
        remove(cluster, live["reborn"])
        cluster.create(config_map("reborn"))
        assert (informer.live, informer.error, changes) == (False, None, [])
        proxy.outage = False
        eventually(lambda: len(changes) == 4)
    assert changes == [("DELETED", "gone"), ("DELETED", "reborn"), ("MODIFIED", "changed"), ("ADDED", "reborn")]


@pytest.mark.parametrize("fault", ["cut_watches", "expire_watches"])
def test_a_broken_watch_is_not_live_until_it_has_listed_again(cluster, proxy, proxied, namespace, config_map, fault):
    with informer_for(proxied, namespace) as informer:
        eventually(lambda: proxy.watches)
        live_while_listing = []
        proxy.before = lambda _, path: "limit=" in path and live_while_listing.append(informer.live)
        getattr(proxy, fault)()
        eventually(lambda: live_while_listing)
        cluster.create(config_map())
        eventually(lambda: informer.live and informer.get(namespace, "a"))
    assert live_while_listing == [False]


def test_the_cache_converges_under_every_fault(cluster, proxy, proxied, namespace, config_map):
    proxy.faults = Faults.all(0.08)
    with informer_for(proxied, namespace) as informer:
        for number in range(30):
            cluster.apply(config_map(f"c{number % 5}", key=str(number)))
            if number % 10 == 5:
                proxy.cut_watches()
        eventually(lambda: sorted(item["data"]["key"] for item in informer.items()) == ["25", "26", "27", "28", "29"])
        assert informer.error is None


def test_a_stream_that_ends_on_time_is_resumed_without_a_list(proxy, proxied, namespace, monkeypatch):
    monkeypatch.setattr(informer_module, "STREAM_SECONDS", 1)
    with informer_for(proxied, namespace):
        eventually(lambda: sum("watch=" in path for _, path in proxy.requests) >= 2)
    assert sum("limit=" in path for _, path in proxy.requests) == 1


def test_resync_lists_again(proxy, proxied, namespace):
    with informer_for(proxied, namespace, resync=0.1) as informer:
        eventually(lambda: sum("limit=" in path for _, path in proxy.requests) >= 2)
        assert informer.live


def test_silence_ends_in_a_new_list(fake, client, monkeypatch):
    monkeypatch.setattr(informer_module, "STREAM_SECONDS", 1)
    monkeypatch.setattr(client_module, "_SILENCE_MARGIN", -0.8)

    def bookmark_then_silence(handler):
        handler.start_stream()
        event = json.dumps({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "2"}}}).encode()
        handler.send_chunk(event[:9])
        handler.send_chunk(event[9:] + b"\n")
        stall(handler)

    later = ok({"items": [{"metadata": {"name": "a"}}]})
    fake.script(CONFIG_MAPS, ok({"items": []}), lambda h: (bookmark_then_silence if "watch=" in h.path else later)(h))
    changes = []
    with informer_for(client, "default", changes):
        assert eventually(lambda: changes) == [("ADDED", "a")]


def test_without_the_right_to_watch_it_polls_and_without_any_it_says_so(cluster, user_who_may, namespace, config_map):
    with informer_for(user_who_may("list"), namespace) as informer:
        cluster.create(config_map())
        eventually(lambda: dig(informer.get(namespace, "a"), "data"))
        assert informer.live
        reader = user_who_may("get")
        eventually(lambda: isinstance(informer.error, Forbidden))
        assert not informer.live
        with pytest.raises(Forbidden):
            informer_for(reader, namespace).start()
        user_who_may("list", "watch")
        eventually(lambda: informer.live and informer.error is None)


@pytest.mark.parametrize("ending", ["stop", "stop in an outage", "close"])
def test_the_thread_ends(proxy, proxied, namespace, monkeypatch, ending):
    monkeypatch.setattr(informer_module, "STREAM_SECONDS", 600)
    others = set(threading.enumerate())
    informer = informer_for(proxied, namespace).start()
    [thread] = [thread for thread in set(threading.enumerate()) - others if "informer" in thread.name]
    eventually(lambda: proxy.watches)
    proxy.outage = "outage" in ending
    (proxied.close if ending == "close" else informer.stop)()
    eventually(lambda: not thread.is_alive())
    assert not informer.live


def test_stop_wakes_a_watch_over_tls(secure, reach, trust):
    ended = threading.Event()

    def silent_watch(handler):
        handler.start_stream()
        try:
            stall(handler)
        finally:
            ended.set()

    secure.script(CONFIG_MAPS, ok({"items": []}), silent_watch)
    with informer_for(reach(secure.url, cluster=trust), "default"):
        eventually(lambda: len(secure.asked(CONFIG_MAPS)) == 2)
    assert ended.wait(informer_module.STREAM_SECONDS)


def test_a_throttled_watch_waits_and_goes_on_without_another_list(fake, client):
    listing = ok({"metadata": {"resourceVersion": "7"}, "items": []})
    fake.script(CONFIG_MAPS, listing, refuse(429), refuse(429), stall)
    with informer_for(client, "default"):
        eventually(lambda: len(fake.asked(CONFIG_MAPS)) == 4)
    assert ["resourceVersion=7" in each.query for each in fake.asked(CONFIG_MAPS)] == [False, True, True, True]
