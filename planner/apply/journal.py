"""Keeps the record one step ahead of the writes, so that a run may die at any point."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from planner.cluster.client import Cluster
from planner.kube.hooks import hook_of
from planner.kube.objects import Manifest, Ref, annotations_of, dig, timestamp, uid_of
from planner.kube.pods import is_rolling
from planner.plan.plan import Plan, Step, Task
from planner.plan.snapshot import Snapshot
from planner.release import revisions
from planner.release.record import Attempt, Member, Operation, Outcome, Record
from planner.release.revisions import Content, Summary
from planner.release.store import delete_record, write_record
from planner.survey.digests import digest_of, pods_digest
from planner.survey.goals import RESTARTED_AT


class Journal:
    def __init__(self, cluster: Cluster, plan: Plan) -> None:
        self._cluster, self._plan = cluster, plan
        snapshot, release = plan.snapshot, plan.release
        self._is_uninstall = snapshot.operation is Operation.UNINSTALL
        earlier = snapshot.record or Record(name=release.name, namespace=release.namespace, rules=release.rules)
        self.attempt = _attempt(plan, earlier)
        self.record = replace(
            earlier,
            attempts=max(earlier.attempts, self.attempt.revision),
            members=plan.members,
            kept=earlier.kept if snapshot.operation is Operation.RESTART else frozenset(plan.kept),
            attempt=self.attempt,
        )
        self.before: Mapping[Ref, Manifest | None] = {}
        self._expiring = _expiring(plan)
        self._workloads = {c.ref: c.live for c in snapshot.comparisons if c.live and is_rolling(c.ref)}

    def begin(self) -> str:
        """Stores the state to restore, and then the grown inventory. Returns a name that only this attempt has."""
        if self._plan.snapshot.has_recovered:
            message = "it halted, and its pods then recovered"
            revisions.mark_revision(self._cluster, self.record, self.record.revision, Outcome.APPLIED, message)
        if not self._is_uninstall:
            content = self._content()
            self.before = content.before
            summary = Summary(
                number=self.attempt.revision,
                operation=self.attempt.operation,
                outcome=Outcome.UNFINISHED,
                version=content.version,
                started=timestamp(self._cluster.now()),
            )
            revisions.write_revision(self._cluster, self.record, summary, content)
        return f"revision {self.attempt.revision} of record {write_record(self._cluster, self.record)}"

    def hook_done(self, key: str) -> None:
        self.attempt = replace(self.attempt, hooks_done=self.attempt.hooks_done | {key})
        self._save(attempt=self.attempt)

    def gate_passed(self, ref: Ref) -> None:
        """A Job that deletes itself leaves no other trace, and a rerun would run it again."""
        if ref in self._expiring and self.attempt.expiring.get(ref) != self._expiring[ref]:
            self.attempt = replace(self.attempt, expiring={**self.attempt.expiring, ref: self._expiring[ref]})
            self._save(attempt=self.attempt)

    def applied_objects(self) -> frozenset[Ref]:
        objects = revisions.applied_input(self._cluster, self.record) or {}
        return frozenset(ref for ref, manifest in objects.items() if not hook_of(manifest))

    def grow(self, members: Mapping[Ref, Member]) -> None:
        if members.keys() - self.record.members.keys():
            self._save(members={**members, **self.record.members})

    def note(self, written: Mapping[Ref, Manifest], gone: Collection[Ref]) -> None:
        members = {
            ref: Member(member.address, uid_of(written[ref])) if ref in written else member
            for ref, member in self.record.members.items()
            if ref not in gone
        }
        self.record = replace(self.record, members=members)
        self._workloads |= {ref: manifest for ref, manifest in written.items() if is_rolling(ref)}

    def stop(self, outcome: Outcome, message: str, *, unwritten: int) -> None:
        """Paused or halted: the attempt stays open."""
        self._mark(outcome, message)
        secret_env = self.record.rules.secret_env | self._plan.release.rules.secret_env
        rules = replace(self.record.rules, secret_env=secret_env)
        touched = self._workloads.keys() & self.attempt.touched
        pods = {ref: pods_digest(self._workloads[ref], secret_env) for ref in touched}
        self._save(rules=rules, attempt=replace(self.attempt, outcome=outcome, unwritten=unwritten, pods_left=pods))

    def restored(self, message: str, kept: Collection[Ref], applied: Collection[Ref]) -> None:
        self._mark(Outcome.RESTORED, message)
        earlier = self._plan.snapshot.record
        strays = frozenset({*kept, *(earlier.kept if earlier else ())} & self.record.members.keys())
        self._save(attempt=None, kept=strays.difference(applied))

    def applied(self, message: str) -> None:
        snapshot, release = self._plan.snapshot, self._plan.release
        if self._is_uninstall:
            revisions.delete_history(self._cluster, self.record)
            delete_record(self._cluster, release.name, release.namespace)
            return
        if snapshot.operation is not Operation.RESTART:
            self.record = replace(self.record, hooks_digest=snapshot.hooks_digest, expiring=self._expiring)
        self._mark(Outcome.APPLIED, message)
        self.record = replace(self.record, bundle=release.bundle, version=release.version, rules=release.rules)
        self._save(attempt=None, revision=self.attempt.revision)

    def _mark(self, outcome: Outcome, message: str) -> None:
        if not self._is_uninstall:
            revisions.mark_revision(self._cluster, self.record, self.attempt.revision, outcome, message)
            # The revision that is about to become the applied one is among the newest, and so is kept too.
            revisions.trim_history(self._cluster, self.record)

    def _save(self, **changes: object) -> None:
        self.record = replace(self.record, **changes)  # type: ignore[arg-type]
        write_record(self._cluster, self.record)

    def _content(self) -> Content:
        snapshot, release = self._plan.snapshot, self._plan.release
        changing = (s for s in self._plan.steps() if s.task in (Task.WRITE, Task.DELETE) or _overwrites(s, snapshot))
        before = {step.ref: _stored(step.live) for step in changing}
        if snapshot.attempt and self._has_open_revision(snapshot.attempt):
            earlier = revisions.read_content(self._cluster, self.record, snapshot.attempt.revision)
            before |= earlier.before if earlier else {}
        objects = release.objects
        if snapshot.operation is Operation.RESTART:  # A rollback to this revision must find the whole release.
            current = revisions.read_content(self._cluster, self.record, self.record.revision)
            objects = current.objects if current else objects
        return Content(
            bundle=release.bundle,
            version=release.version,
            objects=objects,
            rules=release.rules,
            one_way=release.one_way,
            before=before,
        )

    def _has_open_revision(self, attempt: Attempt) -> bool:
        """An uninstall has no revision of its own. It bears the number of the attempt before it, which may be over."""
        if attempt.operation is not Operation.UNINSTALL:
            return True
        outcomes = {summary.number: summary.outcome for summary in revisions.read_history(self._cluster, self.record)}
        return outcomes.get(attempt.revision) not in (Outcome.APPLIED, Outcome.RESTORED)


def _attempt(plan: Plan, record: Record) -> Attempt:
    snapshot, resumed = plan.snapshot, plan.snapshot.resumed
    number = record.attempts if snapshot.operation is Operation.UNINSTALL else record.attempts + 1
    stamps = (annotations_of(dig(step.desired, "spec", "template")).get(RESTARTED_AT) for step in plan.steps())
    damaged = {step.ref: step.rollout.damaged for step in plan.steps() if step.rollout}
    earlier, adopting = snapshot.attempt, frozenset(c.ref for c in snapshot.comparisons if c.ownership.adopting)
    return Attempt(
        revision=resumed.revision if resumed else number,
        operation=snapshot.operation,
        version=plan.release.version,
        digest=snapshot.digest,
        grace=plan.settings.grace,
        timeout=plan.settings.timeout,
        touched=frozenset(step.ref for step in plan.steps() if step.gate and step.task is not Task.HOOK),
        restarting=plan.restarting,
        damaged={**(resumed.damaged if resumed else {}), **damaged},
        hooks_done=resumed.hooks_done if resumed else frozenset(),
        expiring=earlier.expiring if earlier else {},
        adopted=adopting.union(earlier.adopted if earlier else ()),
        restarted_at=next(filter(None, stamps), None) if snapshot.operation is Operation.RESTART else None,
        returning_to=plan.release.from_revision,
    )


def _overwrites(step: Step, snapshot: Snapshot) -> bool:
    """Whether it is a hook in the place of something that the earlier pods may need."""
    was_member = snapshot.record is not None and step.ref in snapshot.record.members
    is_configuration = step.ref[:2] in (("", "ConfigMap"), ("", "Secret"))
    return step.task is Task.HOOK and step.live is not None and (was_member or is_configuration)


def _expiring(plan: Plan) -> dict[Ref, str]:
    jobs = [job for job in plan.release.objects if dig(job, "spec", "ttlSecondsAfterFinished") is not None]
    return {Ref.of(job): digest_of([job]) for job in jobs if Ref.of(job) in plan.members}


def _stored(live: Manifest | None) -> Manifest | None:
    return live and {key: value for key, value in live.items() if key != "status"}
