"""Which column feeds which field: found by name, or stated as FIELD=COLUMN."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from tablefiles.cells import Cell, FileRow, loose, read_text, shown, some, trim
from tablefiles.errors import InputError, option
from tablefiles.header import spellings
from tablefiles.table import FileTable

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def columns_named(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    """The columns that have the first of these names to occur. More than one is a clash."""
    spelled = [(column, spellings(column)) for column in columns]
    for name in map(loose, names):
        if found := [column for column, spelling in spelled if name in spelling]:
            return found
    return []


def check_no_clash(table: FileTable, field: str, names: Iterable[str]) -> None:
    found = columns_named(table.columns, names)
    if len(found) > 1:
        raise InputError(
            f"{table.filename}: the columns {some([shown(column) for column in found])} could each "
            f"be the {field}. Rename all but one, or choose with "
            f"{option('map', f'{field}=COLUMN')}."
        )


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for pair in pairs:
        field, equals, column = pair.partition("=")
        if not equals:
            raise InputError(
                f"{option('map')} takes FIELD=COLUMN, such as question=prompt, not “{pair}”."
            )
        if mapping.setdefault(field, column) != column:
            raise InputError(f"{option('map')} names the field “{field}” twice.")
    return mapping


def stated_mapping(mapping: Mapping[str, str] | None, fields: Collection[str]) -> dict[str, str]:
    """The user's mapping, with each field under its own spelling."""
    by_name = {loose(field): field for field in fields}
    for name in mapping or {}:
        if loose(name) not in by_name:
            raise InputError(
                f"{option('map')}: {shown(name)} is not a field. Use: {', '.join(fields)}."
            )
    return {by_name[loose(name)]: value for name, value in (mapping or {}).items()}


def mentioned_names(mapping: Mapping[str, str] | None) -> list[str]:
    """Whatever in a mapping may be a column's name, to help find the header."""
    return [
        name
        for value in (mapping or {}).values()
        if not value.startswith("=")
        for name in (value, *value.split(","), *_PLACEHOLDER.findall(value))
    ]


def list_columns(table: FileTable) -> str:
    return f"Its columns are {some([shown(column) for column in table.columns], 40)}."


def unused_note(table: FileTable, sources: Iterable["Source"]) -> list[str]:
    used = {column for source in sources for column in source.columns}
    unused = [shown(column) for column in table.columns if column not in used]
    return [f"Columns not used: {some(unused, 20)}."] if unused else []


class Source:
    """Where a field's cells come from.

    A mapping's value is a column, a template such as "{story} {ask}", a constant such as "=human"
    or, where `several` allows it, columns separated by commas.
    """

    def __init__(self, table: FileTable, field: str, value: str, *, several: bool = False) -> None:
        self._table, self._field = table, field
        self.cell: Callable[[FileRow], Cell]
        self.columns: list[str] = []
        self.name = value
        self.position: int | None = None  # of the column, if it is just one
        exact = value in table.columns
        if not exact and value.startswith("="):
            self.cell = lambda row: value[1:]
        elif not exact and _PLACEHOLDER.search(value):
            pieces = _PLACEHOLDER.split(value)
            positions = self._find(pieces[1::2])
            self.cell = lambda row: _fill(pieces[::2], [row.cells[i] for i in positions])
        elif not exact and several and "," in value:
            positions = self._find(value.split(","))
            self.cell = lambda row: [row.cells[i] for i in positions]
        else:
            [position] = self._find([value])
            self.name, self.position = table.columns[position], position
            self.cell = lambda row: row.cells[position]

    def _find(self, names: Sequence[str]) -> list[int]:
        table = self._table
        for name in names:
            found = [name] if name in table.columns else columns_named(table.columns, [name])
            if len(found) != 1:
                raise InputError(
                    f"{option('map')} {self._field}: {table.filename} has "
                    f"{'several columns like' if found else 'no column'} {shown(name)}. "
                    f"{list_columns(table)}"
                )
            self.columns += found
        return [table.columns.index(column) for column in self.columns]


def _fill(literals: list[str], cells: list[Cell]) -> str:
    texts = [trim(read_text(cell)) for cell in cells]
    if not any(texts):
        return ""
    return "".join(a + b for a, b in zip(literals, [*texts, ""], strict=True))
