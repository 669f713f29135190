"""The fixed words that the trial table's cells may hold."""

from enum import StrEnum


class Kind(StrEnum):
    HUMAN = "human"
    MODEL = "model"


class Origin(StrEnum):
    LIVE = "live"
    PREVIEW = "preview"
    SIMULATED = "simulated"
    IMPORTED = "imported"


class Status(StrEnum):
    GIVEN = "given"
    ABSTAINED = "abstained"
    DECLINED = "declined"
    UNPARSED = "unparsed"
    REFUSED = "refused"
    TRUNCATED = "truncated"
    TIMED_OUT = "timed_out"


ALL_HUMANS = "all-humans"
ALL_SIMULATED_HUMANS = "all-simulated-humans"
POOLED_COHORTS = (ALL_HUMANS, ALL_SIMULATED_HUMANS)
"""Names that analysis gives to pooled cohorts, so no stored cohort may have them."""
