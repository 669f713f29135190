"""The roles in a study's team, and what each may do."""

from enum import StrEnum


class Right(StrEnum):
    KNOW = "know"  # that the study exists, and its title
    READ = "read"  # its design, data, reports and exports
    GRADE = "grade"  # in the blind queue
    CHANGE = "change"  # its design, cohorts, runs, keys and exclusions
    MANAGE = "manage"  # its team and audit log, and deleting it
    IDENTITIES = "identities"  # given to a member, not to a role


class TeamRole(StrEnum):
    OWNER = "owner"
    EDITOR = "editor"
    ANALYST = "analyst"
    GRADER = "grader"


# A grader may not read the data, so that grading stays blind.
RIGHTS = {
    TeamRole.OWNER: {Right.KNOW, Right.READ, Right.GRADE, Right.CHANGE, Right.MANAGE},
    TeamRole.EDITOR: {Right.KNOW, Right.READ, Right.GRADE, Right.CHANGE},
    TeamRole.ANALYST: {Right.KNOW, Right.READ},
    TeamRole.GRADER: {Right.KNOW, Right.GRADE},
}


def roles_with(right: Right) -> list[TeamRole]:
    return [role for role, rights in RIGHTS.items() if right in rights]
