"""A diff or a plan for a terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from planner.cli.output import phase_rows, review
from planner.cli.output.rows import Row
from planner.cli.output.shown_changes import RENAME, ShownChange, shown_changes, tally
from planner.cli.output.terminal import paint, print_result, print_warning, say
from planner.cli.output.text_rows import shared_length
from planner.diff.change import Action
from planner.plan import summary
from planner.plan.hops import Hop
from planner.plan.plan import Plan
from planner.wording import counted

_MARKS: dict[str, tuple[str, str]] = {
    Action.CREATE: ("+", "green"),
    Action.UPDATE: ("~", "yellow"),
    RENAME: (">", "cyan"),
    Action.REPLACE: ("!", "magenta"),
    Action.DELETE: ("-", "red"),
}
_COLOURS = dict(_MARKS.values())
_VERB_COLOURS = {str(verb): colour for verb, (_, colour) in _MARKS.items()} | {"gate": "cyan", "roll": "blue"}
_WORTH_SHARING = 16
_WIDTH = 110


def print_plan(plan: Plan, *, err: bool = False, full: bool = False) -> None:
    changes = _changes(plan, full, opens_new=full)
    _print(
        plan, [_header(plan), _risks(plan, full), changes, _phases(plan, full), _blockers(plan), _verdict(plan)], err
    )


def print_hops(first: Plan, later: Sequence[Hop], *, err: bool = False, full: bool = False) -> None:
    """Prints the hops that follow the first one's plan, and then the whole way in a few lines."""
    for number, hop in enumerate(later, 2):
        title = ["", paint(f"Hop {number}: ", bold=True) + _inline(str(review.version_move(hop.plan)), bold=True)]
        changes = _changes(hop.plan, full, opens_new=full)
        _print(hop.plan, [title, _risks(hop.plan, full), changes, _phases(hop.plan, full), _verdict(hop.plan)], err)
    if later:
        lines = ["", paint(f"{len(later) + 1} hops, each a revision with its own gates", bold=True)]
        for number, hop in enumerate([Hop(first, ()), *later], 1):
            lines += [paint(f"     the run pauses here, for {each.id}", "yellow") for each in hop.pauses]
            lines.append(_inline(f"  {number:<2} {review.version_move(hop.plan)}: {tally(hop.plan)}"))
        _print(later[-1].plan, [lines], err)


def print_diff(plan: Plan, *, full: bool = False) -> None:
    # For a first install, what the new objects hold is the whole input over again.
    is_first = not plan.diff.prune_candidates and not any(each.live for each in plan.diff.comparisons)
    first = [_header(plan), _risks(plan, full), _restarts(plan, full)]
    _print(plan, [*first, _changes(plan, full, opens_new=full or not is_first), _blockers(plan), _verdict(plan)], False)


def _print(plan: Plan, sections: Iterable[Iterable[str]], err: bool) -> None:
    text = "\n\n".join(filter(None, map("\n".join, sections)))
    if err:
        say(text, err=True)
    else:
        print_result(text)
    for warning in plan.warnings:
        print_warning(warning.message)


def _inline(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """A name with a line break in it must not pass for a line of the report."""
    text = text.replace("\n", "\\n")
    return paint(text, colour, bold=bold, dim=dim) if text else ""


def _header(plan: Plan) -> Iterator[str]:
    release = plan.release
    product = " ".join(filter(None, (release.bundle, review.version_move(plan))))
    yield _inline(release.name, bold=True) + _inline(f": {product}" if product else "")
    yield _inline(", ".join(map(" ".join, review.whereabouts(plan))), dim=True)


def _risks(plan: Plan, full: bool) -> Iterator[str]:
    if plan.risks:
        yield paint("Risks", bold=True)
    for group in review.risk_groups(plan):
        lead = f"  {paint(f'{group.kind:<11}', 'yellow')} "
        subjects = _inline(phase_rows.names(list(map(str, group.subjects)), full=full))
        if len(group.details) == 1:
            yield f"{lead}{subjects}: {_inline(group.details[0])}"
        else:
            yield f"{lead}{subjects}:"
            yield from (_inline(f"{'':16}{detail}") for detail in group.details)


def _changes(plan: Plan, full: bool, *, opens_new: bool) -> Iterator[str]:
    footnotes = {reason: "*" * number for number, reason in enumerate(review.unchecked_groups(plan), 1)}
    for change in shown_changes(plan):
        yield _title(change) + _inline(f" {footnotes[change.unchecked]}" if change.unchecked else "", dim=True)
        if opens_new or not change.is_new:
            yield from (_row(row) for rows in change.paragraphs(full=full) for row in rows)
    for mark, line in zip(footnotes.values(), review.unchecked_lines(plan), strict=True):
        yield _inline(f"{mark} {line}", dim=True)


def _title(change: ShownChange) -> str:
    sign, colour = _MARKS[change.verb]
    note = f", {change.hook_note}" if change.hook_note else ""
    remark = f" ({change.hook} hook{note})" if change.hook else " (the old one is kept)" * change.keeps_old
    name = _inline(change.name, bold=change.verb != Action.CREATE)
    return f"{paint(f'{sign} {change.verb:<7}', colour, bold=True)} {name}{_inline(remark, dim=True)}"


def _row(row: Row) -> str:
    colour = _COLOURS.get(row.sign)
    text = _inline(row.text, None if row.sign == "~" else colour) + (_move(*row.move) if row.move else "")
    note = _inline(f"  ({row.note})", "magenta") if row.text and row.note else _inline(row.note, dim=True)
    lead = "" if row.sign == " " and not row.depth else f"{paint(row.sign, colour)} "
    return f"    {'  ' * row.depth}{lead}{text}{note}"


def _move(before: str, after: str) -> str:
    """As git shows a rename: what the two share, up to a separator, stands once before the braces."""
    shared = before[: shared_length(before, after)]
    cut = max(map(shared.rfind, "/:@=")) + 1
    cut = cut if _WORTH_SHARING <= cut < min(len(before), len(after)) and shared[0] not in '"{[-…' else 0
    move = f"{_inline(before[cut:], 'red')} -> {_inline(after[cut:], 'green')}"
    return f"{_inline(before[:cut])}{{{move}}}" if cut else move


def _restarts(plan: Plan, full: bool) -> Iterator[str]:
    if rollouts := summary.rollouts(plan):
        yield paint("Restarts", bold=True)
    for ref, rollout in rollouts:
        yield _inline(f"  {ref}: {review.restart_text(ref, rollout, plan)}")
        yield _inline(f"    because {rollout.cause}", dim=True)
        # Where a tool applies, a diff is all that a reviewer gets.
        for label, text in phase_rows.wave_rows(rollout, full) if rollout.node_rollout else ():
            yield _inline(f"    {label:<9} {text}")


def _phases(plan: Plan, full: bool) -> Iterator[str]:
    for number, phase in enumerate(plan.phases, 1):
        yield paint(f"Phase {number}: {phase.name}", bold=True)
        for verb, label, text in phase_rows.phase_rows(phase, plan, full=full):
            lead = paint(verb, _VERB_COLOURS.get(verb)) if verb else f"  {paint(f'{label:<9}', dim=True)}"
            yield f"  {lead} {_inline(text)}"


def _blockers(plan: Plan) -> Iterator[str]:
    if plan.blockers:
        yield paint(f"{counted(len(plan.blockers), 'blocker')}: {review.blockers_mean(plan)}", "red", bold=True)
    for group in review.blocker_groups(plan.blockers):
        first, *rest = group.message.split("\n")
        yield f"  {paint('x', 'red', bold=True)} {_inline(first)}"
        yield from (_inline(f"    {line}") for line in rest)
        subjects = textwrap.wrap(", ".join(group.subjects), _WIDTH, break_on_hyphens=False, break_long_words=False)
        yield from (_inline(f"      {line}", dim=True) for line in subjects)
        if group.waiver and not plan.diff.reconciler:
            yield f"    to go on: {_inline(group.waiver, 'cyan')}"
    if accepted := [str(blocker.id) for blocker in plan.accepted]:
        yield _inline(f"Accepted: {phase_rows.names(list(dict.fromkeys(accepted)))}", dim=True)


def _verdict(plan: Plan) -> Iterator[str]:
    parts = [tally(plan)]
    if same := summary.unchanged(plan):
        parts.append(f"{same:,} unchanged")
    if unknown := len(plan.diff.unreadable):
        parts.append(f"{unknown:,} unknown")
    if plan.blockers:
        parts.append(counted(len(plan.blockers), "blocker"))
    yield paint("; ".join(parts) + " (an estimate)" * plan.is_estimate + ".", bold=True)
