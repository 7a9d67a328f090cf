"""Keeps the stored state one step ahead of a run's writes, so that the run may die at any point."""

from dataclasses import replace
from itertools import count

from planner.cluster.client import Cluster
from planner.cluster.errors import Forbidden, Invalid
from planner.kube.objects import uid_of
from planner.release import store
from planner.release.archive import Archive
from planner.release.contents import Revision, UndoEntries
from planner.release.milestones import Milestone, Started
from planner.release.model import Absent, Applying, Open, ReleaseState, in_force, transactions_of
from planner.release.names import undo_log_prefix
from planner.release.state import transition
from planner.release.store import StoredRelease


class Journal:
    def __init__(self, cluster: Cluster, stored: StoredRelease, state: ReleaseState) -> None:
        """`state` is the one that the run begins in, which need not have been stored yet."""
        self.state = state
        self._cluster, self._stored = cluster, stored
        self._archive = Archive(cluster, state.record.name, state.record.namespace)

    @property
    def run_id(self) -> str:
        """A name for the open transaction that no other has, even after an uninstall and a new install."""
        assert self._stored.config_map, "the transaction has been stored"
        return f"revision {in_force(self.state).number} of record {uid_of(self._stored.config_map)}"

    def start(self, event: Started, entries: UndoEntries, revision: Revision | None) -> None:
        """Stores the undo log, then the record with the grown inventory, and then the revision.

        The record gives out the revision's number, so two runs can never both write a revision under it. An uninstall
        is never undone, and adds neither.
        """
        if not isinstance(self.state, Applying):
            self.save(event)
            return
        name = self._next_undo_log()
        state = self.note(replace(event, undo=replace(event.undo, secret=name)))
        assert isinstance(state, Open)
        self._archive.add_undo_log(state, entries)
        try:
            self._write()
        except (Forbidden, Invalid):  # No record will ever refer to the log, and each new try would leave another.
            self._archive.delete_undo_log(name)
            raise
        entry = state.record.history_entry(state.transaction.target.number)
        if revision and entry and entry.revision not in self._stored.revisions:
            self._archive.add_revision(entry, revision)

    def note(self, event: Milestone) -> ReleaseState:
        """Moves to the next state in memory, for an event that the next run could see for itself."""
        self.state = transition(self.state, event)
        return self.state

    def save(self, event: Milestone) -> None:
        """Moves to the next state, and stores it if it differs."""
        if self.state is not self.note(event):
            self._write()

    def end(self, event: Milestone) -> None:
        """Stores the state that the run ends in, and deletes the Secrets that it no longer needs."""
        state, index = self.note(event), self._archive.index()
        if isinstance(state, Absent) and not state.record.history:
            # The record goes last, so that an interrupted uninstall is still one.
            self._archive.delete_unused(index, state)
            store.delete(self._cluster, self._stored)
            return
        # The evidence comes first, so that a record rebuilt from it is never behind a run that exited 0.
        self._archive.copy_outcomes(index, state.record.history)
        self._write()
        self._archive.delete_unused(index, state)

    def _next_undo_log(self) -> str:
        """Returns a name that no log has, and that the record does not use for one that is lost."""
        prefix = undo_log_prefix(self.state.record.name)
        taken = {*self._stored.undo_logs, *(each.undo.secret for each in transactions_of(self._stored.state))}
        return next(name for number in count(1) if (name := f"{prefix}{number}") not in taken)

    def _write(self) -> None:
        self._stored = store.save(self._cluster, self._stored, self.state)
        self.state = self._stored.state
