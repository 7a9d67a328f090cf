"""Errors that are for the user to read. Anything else that escapes is a bug in planner."""

from collections.abc import Iterable
from dataclasses import dataclass

from planner.reasons import Reason


class PlannerError(Exception):
    """An error that is printed as it is, with no traceback."""

    reason = Reason.ERROR

    def __init__(self, problem: str, *, remedy: str | None = None, reason: Reason | None = None) -> None:
        super().__init__(f"{problem}\n  fix: {remedy}" if remedy else problem)
        self.problem = problem
        self.remedy = remedy
        self.reason = reason or self.reason


class BugWhileWritingError(Exception):
    """Wraps an unexpected exception that came after the first write, for which the exit code differs."""


@dataclass(frozen=True, slots=True)
class Location:
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Problem:
    location: Location
    message: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.location}: {self.message}\n  fix: {self.remedy}"


class InputError(PlannerError):
    """Every problem found in the user's files, so that one round of edits fixes them all."""

    reason = Reason.INVALID_INPUT

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))
