"""A study's revision: how often each table that an analysis read had changed by then.

The database counts the changes itself (`studies/changes`), and the tables are noted from the SQL
that the analysis sends. So neither a new writer nor a new reader can be forgotten. Results that
rest on a table whose changes are not counted never pass for current.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypedDict
from uuid import uuid4

from django.apps import apps
from django.db import connection

from studies.changes.counts import changes_to_studies, count_new_rows
from studies.changes.subjects import subjects_by_table

_ROOT = Path(__file__).parents[2]
_PACKAGES = ("analysis", "items", "model_runs", "participants", "studies", "yoked")


class Revision(TypedDict):
    id: str
    program: str
    changes: dict[str, int | None]  # by table; None if it was not known


@contextmanager
def recording(studies: Sequence[int]) -> Iterator[Revision]:
    """The revision of whatever is read within the block, for the studies with these ids."""
    count_new_rows()
    counts, statements = changes_to_studies(studies), set()
    revision = Revision(id=uuid4().hex[:20], program=program_digest(), changes={})

    def note(execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        statements.add(sql)
        return execute(sql, *arguments)

    with connection.execute_wrapper(note):
        yield revision
    words = {word for sql in statements for word in re.findall(r"\w+", sql)}
    revision["changes"] = {table: counts.get(table) for table in _tables_named(words)}


def is_current(revision: Revision, studies: Sequence[int]) -> bool:
    if revision["program"] != program_digest():
        return False
    return revision["changes"].items() <= changes_to_studies(studies).items()


@cache
def program_digest() -> str:
    """Results rest on the code as well, which can change without a new version number."""
    paths = [path for package in _PACKAGES for path in (_ROOT / package).rglob("*.py")]
    paths += (_ROOT / "analysis" / "templates").rglob("*.*")
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()


def _tables_named(words: set[str]) -> list[str]:
    """With the tables that say whose their rows are."""
    models = apps.get_models(include_auto_created=True)
    tables = words & {m._meta.db_table for m in models if m._meta.app_label != "changes"}
    subjects = (own[0] for table, own in subjects_by_table().items() if table in tables)
    parents = {key.related_model._meta.db_table for each in subjects for key in each.path}
    return sorted(tables | parents)
