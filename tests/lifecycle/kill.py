"""A client that notes a run's writes, and dies after one of them."""

import threading
from typing import NamedTuple

from planner.kube.objects import Address


class Killed(BaseException):
    """It is no `Exception`, since nothing in a process that was killed gets to handle it."""


class Write(NamedTuple):
    verb: str
    key: str  # As in "Secret/token".


class Recorder:
    """Shared by a run's views of the cluster. The Lease is left out, since its renewals come at any time."""

    def __init__(self, cluster, kill_after=None):
        self.cluster = _Client(cluster, self)
        self.writes = []
        self.is_killed = False
        self._connection, self._kill_after = cluster, kill_after
        self._one_at_a_time = threading.Lock()

    def write(self, verb, address, send):
        with self._one_at_a_time:
            if self.is_killed:
                raise Killed
            answer = send()
            self.writes.append(Write(verb, address.ref.id))
            if len(self.writes) == self._kill_after:
                self.is_killed = True
                self._connection.close()  # Every later call fails, in any thread, so no clean-up reaches the cluster.
                raise Killed
            return answer


def _writing(verb, address_of):
    def method(self, *arguments, **options):
        def send():
            return getattr(self._cluster, verb)(*arguments, **options)

        if verb == "create" and arguments[0]["kind"] in ("SelfSubjectReview", "Event"):  # No part of a release.
            return send()
        if options.get("dry_run") or (address := address_of(*arguments)).kind == "Lease":
            return send()
        return self._recorder.write(verb, address, send)

    return method


class _Client:
    def __init__(self, cluster, recorder):
        self._cluster, self._recorder = cluster, recorder

    def __getattr__(self, name):
        return getattr(self._cluster, name)

    def with_policy(self, **policy):
        return _Client(self._cluster.with_policy(**policy), self._recorder)

    apply = _writing("apply", Address.of)
    create = _writing("create", Address.of)
    replace = _writing("replace", Address.of)
    patch = _writing("patch", lambda address, _body: address)
    delete = _writing("delete", lambda address: address)
    evict = _writing("evict", lambda namespace, name, _uid: Address("v1", "Pod", namespace, name))
