"""The trial table, held by column, and one row of it.

Text is held as a dictionary of its distinct values, and a column that is empty need take no room.
pyarrow and numpy are imported only where a table is made: a participant's request needs neither.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar, overload

from studies.trial_table.columns import Column, column_named, find_column, table_columns
from studies.trial_table.values import Kind
from tablefiles.writing import csv_of_columns, csv_text

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

T = TypeVar("T")

_ROWS_AT_ONCE = 10_000
_ROWS_FOR_A_KEPT_TEXT = 10  # with fewer, the values would take more room than the column
_MOST_GROUPS = 2**62
_ARROW_TYPES = {bool: "bool", int: "int64", float: "float64", str: "large_string"}


class TrialRow(SimpleNamespace):
    """One respondent on one item, once, with an attribute for every column. None and "" mean "not
    recorded". A respondent is identified by cohort and name together."""

    def __init__(
        self, respondent: str, kind: Kind, cohort: str, item: str, repeat: int = 1, **cells: Any
    ) -> None:
        super().__init__(
            respondent=respondent, kind=kind, cohort=cohort, item=item, repeat=repeat, **cells
        )

    def __getattr__(self, name: str) -> Any:
        if column := find_column(name):
            return column.empty
        raise AttributeError(f"The trial table has no column {name}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TrialRow) and not self.differences(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return _row_of, (vars(self),)

    def differences(self, other: "TrialRow") -> list[str]:
        """The columns in which the two differ."""
        names = vars(self) | vars(other)
        return [name for name in names if getattr(self, name) != getattr(other, name)]

    def replace(self, **cells: Any) -> "TrialRow":
        return _row_of(vars(self) | cells)


for _column in table_columns():  # far quicker to read than by `__getattr__`
    setattr(TrialRow, _column.name, _column.empty)


def _row_of(cells: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> TrialRow:
    row = TrialRow.__new__(TrialRow)
    vars(row).update(cells)
    return row


class TrialTable(Sequence[TrialRow]):
    """Never changed in place. Any column can be asked for by name: one that the table does not
    store is empty. Read it by column where you can, since its rows are made anew each time."""

    def __init__(self, arrow: "pa.Table") -> None:
        self.arrow = arrow
        self._texts: dict[str, tuple[list[Any], NDArray[np.intp]]] = {}

    @classmethod
    def of(cls, rows: Iterable[TrialRow]) -> "TrialTable":
        return rows if isinstance(rows, TrialTable) else cls.of_cells([*map(vars, rows)])

    @classmethod
    def of_cells(
        cls, rows: Sequence[Mapping[str, Any]], also: Collection[str] = ()
    ) -> "TrialTable":
        """From each row's cells by name. The columns in `also` are stored even if empty."""
        import pyarrow as pa

        names = sorted({"item", *also}.union(*rows))
        struct = pa.struct([(name, _arrow_type(name)) for name in names])
        columns = pa.array(rows, struct).flatten()
        return cls(pa.table([*map(_as_held, columns)], names))

    @classmethod
    def of_columns(cls, columns: Mapping[str, Sequence[Any]]) -> "TrialTable":
        import pyarrow as pa

        arrays = {name: _as_held(pa.array(own, _arrow_type(name))) for name, own in columns.items()}
        return cls(pa.table(arrays))

    @classmethod
    def of_coded(cls, columns: "Mapping[str, tuple[Sequence[Any], NDArray[Any]]]") -> "TrialTable":
        """From some values of each column, and the position of each row's among them."""
        import pyarrow as pa

        arrays = {
            name: _as_held(pa.array(values, _arrow_type(name))).take(codes)
            for name, (values, codes) in columns.items()
        }
        return cls(pa.table(arrays))

    @classmethod
    def joined(cls, parts: Iterable[Iterable[TrialRow]]) -> "TrialTable":
        """One part below another. The result is `compact`."""
        import pyarrow as pa

        tables = [cls.of(part).compact() for part in parts] or [cls.of(())]
        if len(tables) == 1:
            return tables[0]
        names = dict.fromkeys(name for table in tables for name in table.arrow.column_names)
        return cls(pa.table({name: _one_below_another(name, tables) for name in names}))

    def compact(self) -> "TrialTable":
        """The same, with whole numbers and texts' codes in as few bytes as they need."""
        import pyarrow as pa

        names = self.arrow.column_names
        none = pa.nulls(len(self))
        columns = [none if self._is_empty(name) else _narrow(self._held(name)) for name in names]
        return TrialTable(pa.table(columns, names))

    def updated(self, other: "TrialTable") -> "TrialTable":
        """With the columns of a table of the same length, in place of any of their names."""
        ours, theirs = (
            dict(zip(t.arrow.column_names, t.arrow, strict=True)) for t in (self, other)
        )
        return TrialTable(self.arrow.from_pydict(ours | theirs))

    def filled(self, other: "TrialTable") -> "TrialTable":
        """As `updated`, but a cell stays as it is where the other table has none."""
        from pyarrow import compute

        merged = {
            name: _as_held(
                compute.if_else(other.recorded(name), other.array(name), self.array(name))
            )
            for name in other.arrow.column_names
            if name in self.arrow.column_names
        }
        table = self.updated(other)
        return table.updated(TrialTable(self.arrow.from_pydict(merged))) if merged else table

    def with_columns(self, **columns: Sequence[Any]) -> "TrialTable":
        return self.updated(TrialTable.of_columns(columns))

    def selected(self, names: Collection[str]) -> "TrialTable":
        """With only these columns, and the item."""
        stored = self.arrow.column_names
        return TrialTable(self.arrow.select([n for n in stored if n in names or n == "item"]))

    def take(self, positions: "Sequence[int] | NDArray[np.intp]") -> "TrialTable":
        import numpy as np

        at = np.asarray(positions, dtype=np.intp)
        if len(at) == len(self) and (at == np.arange(len(at))).all():
            return self
        return TrialTable(self.arrow.take(at))

    def only(self, chosen: "NDArray[np.bool_]") -> "TrialTable":
        return self if chosen.all() else TrialTable(self.arrow.filter(chosen))

    # By column

    @property
    def columns(self) -> list[Column]:
        """Those that a file of it has, in order."""
        return table_columns(self.arrow.column_names)

    def named(self, prefix: str) -> list[str]:
        """The stored columns whose names start so, in order."""
        return sorted(name for name in self.arrow.column_names if name.startswith(prefix))

    def stores(self, name: str) -> bool:
        """Whether any cell of the column is filled. It is quick for one that is not stored."""
        return name in self.arrow.column_names and bool(self.recorded(name).any())

    def values(self, name: str) -> list[Any]:
        column = column_named(name)
        if column.plain_type is not str and not column.mostly_whole:
            return list(self.array(name).to_pylist())
        distinct, codes = self.coded(name)
        return [distinct[code] for code in codes.tolist()]

    def numbers(self, name: str) -> "NDArray[np.float64]":
        """A column of numbers or flags, with NaN for "not recorded"."""
        import numpy as np

        if self._is_empty(name):
            return np.full(len(self), column_named(name).empty, dtype=np.float64)
        return np.array(self.array(name).cast("float64"), dtype=np.float64)

    def coded(self, name: str) -> "tuple[list[Any], NDArray[np.intp]]":
        """The column's distinct values in order, and the position of each row's among them."""
        import numpy as np

        distinct, places, codes = self._encoded(name)
        if len(distinct) < 2:
            return list(distinct), np.zeros(len(self), dtype=np.intp)
        return list(distinct), places.take(codes)

    def where(self, name: str, test: Callable[[Any], object]) -> "NDArray[np.bool_]":
        """For each row, whether its value passes the test."""
        import numpy as np

        distinct, places, codes = self._encoded(name)
        passed = np.array([bool(test(value)) for value in distinct], dtype=bool)
        if passed.all() or not passed.any():
            return np.full(len(self), passed.any())
        return np.asarray(passed[places].take(codes))

    def _encoded(self, name: str) -> "tuple[list[Any], NDArray[np.intp], Any]":
        """The distinct values in order, the place among them of each code, and each row's code."""
        import numpy as np

        column = column_named(name)
        if self._is_empty(name):
            return [column.empty] if len(self) else [], np.zeros(1, np.intp), None
        held = self._held(name)
        if column.plain_type is not str:
            encoded = held.dictionary_encode("encode")
            return *_in_order(column, encoded.dictionary.to_pylist()), encoded.indices.to_numpy()
        size, indices = len(held.dictionary), held.indices
        codes = (indices.fill_null(size) if indices.null_count else indices).to_numpy()
        if name in self._texts:
            return *self._texts[name], codes
        used = np.flatnonzero(np.bincount(codes))  # only the dictionary's values that a row has
        values = held.dictionary.take(used[used < size]).to_pylist()
        distinct, of_used = _in_order(column, values + [None] * (len(used) - len(values)))
        places = np.zeros(used[-1] + 1, dtype=np.intp)
        places[used] = of_used
        if len(places) * _ROWS_FOR_A_KEPT_TEXT <= len(self):
            self._texts[name] = distinct, places
        return distinct, places, codes

    def equals(self, name: str, wanted: object) -> "NDArray[np.bool_]":
        return self.where(name, lambda value: value == wanted)

    def recorded(self, name: str) -> "NDArray[np.bool_]":
        """For each row, whether its cell is filled."""
        import numpy as np

        if column_named(name).plain_type is str:
            return self.where(name, bool)
        return ~np.isnan(self.numbers(name))

    def lists(self, name: str, member: str) -> "NDArray[np.bool_]":
        """For each row, whether a column such as `offered` or `unread` names this member."""
        return self.where(name, lambda names: member in names.split(","))

    def groups(self, *names: str) -> "dict[tuple[Any, ...], NDArray[np.intp]]":
        """The positions of the rows that share their values in these columns, in that order."""
        import numpy as np

        group = self.group_numbers(*names)
        order = np.argsort(group, kind="stable")
        starts = np.unique(group[order], return_index=True)[1]
        keys = TrialTable(self.arrow.take(order[starts])).lines(names)
        return dict(zip(keys, np.split(order, starts)[1:], strict=True))

    def group_numbers(self, *names: str) -> "NDArray[np.intp]":
        """For each row, the place of its group among `groups`."""
        import numpy as np

        group, count = np.zeros(len(self), dtype=np.intp), 1
        for name in filter(self.arrow.column_names.__contains__, names):
            distinct, codes = self.coded(name)
            if count * len(distinct) > _MOST_GROUPS:
                group, count = np.unique(group, return_inverse=True)[1], len(self)
            group, count = group * len(distinct) + codes, count * len(distinct)
        if count > len(self):
            return np.unique(group, return_inverse=True)[1]
        return (np.cumsum(np.bincount(group) > 0) - 1)[group]

    def firsts(self, *names: str) -> "NDArray[np.intp]":
        """For each row, the position of the first that has its values in these columns."""
        import numpy as np

        group = self.group_numbers(*names)
        first = np.full(len(self), len(self))
        np.minimum.at(first, group, np.arange(len(self)))
        return first[group]

    def distinct(self, *names: str) -> "TrialTable":
        """The first of the rows that share their values in these columns, in the table's order."""
        import numpy as np

        return self.only(self.firsts(*names) == np.arange(len(self)))

    def each(self, names: Sequence[str], function: Callable[[TrialRow], T]) -> list[T]:
        """The function's result for each row. It may depend only on these columns, since it is
        called with just the first of the rows that are alike in them."""
        import numpy as np

        firsts, positions = np.unique(self.firsts(*names), return_inverse=True)
        results = [function(row) for row in self.take(firsts)]
        return [results[at] for at in positions.tolist()]

    def array(self, name: str) -> "pa.Array":
        """A column as Arrow's plain values."""
        array, empty = self._held(name).cast(_arrow_type(name)), column_named(name).empty
        return array if empty is None else array.fill_null(empty)

    def written(self, name: str) -> "pa.Array":
        """A column for a file, where "" and null are alike. Text may stay a dictionary."""
        column = column_named(name)
        if column.mostly_whole and not any(type(x) is float for x in self.coded(name)[0]):
            return self._held(name).cast("int64")
        return self.array(name) if column.empty else self._held(name)

    def _is_empty(self, name: str) -> bool:
        at = self.arrow.schema.get_field_index(name)
        return bool(at < 0 or self.arrow.column(at).null_count == len(self))

    def _held(self, name: str) -> "pa.Array":
        if self._is_empty(name):
            return _empty(name, len(self))
        column = self.arrow[name]
        return _as_held(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())

    # By row

    def parts(self) -> "Iterator[TrialTable]":
        """A few thousand rows at a time."""
        return (self[at : at + _ROWS_AT_ONCE] for at in range(0, len(self), _ROWS_AT_ONCE))

    def lines(self, names: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        """Each row's values in these columns."""
        stored = set(self.arrow.column_names)
        for part in self.parts():
            columns = (
                part.values(n) if n in stored else repeat(column_named(n).empty, len(part))
                for n in names
            )
            yield from zip(*columns, strict=True)

    def csv(self) -> str:
        return b"".join(self.csv_pieces([column.name for column in self.columns])).decode()

    def csv_pieces(self, names: Sequence[str]) -> Iterator[bytes]:
        yield csv_text([names]).encode()
        for part in self.parts():
            yield csv_of_columns(map(part.written, names))

    def __iter__(self) -> Iterator[TrialRow]:
        names = self.arrow.column_names
        return (_row_of(zip(names, line, strict=True)) for line in self.lines(names))

    @overload
    def __getitem__(self, at: int) -> TrialRow: ...
    @overload
    def __getitem__(self, at: slice) -> "TrialTable": ...
    def __getitem__(self, at: int | slice) -> "TrialRow | TrialTable":
        if isinstance(at, slice):
            return TrialTable(self.arrow[at])
        return next(iter(self.take([range(len(self))[at]])))

    def __len__(self) -> int:
        return int(self.arrow.num_rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<trial table of {len(self):,} rows>"


def _in_order(column: Column, held: list[Any]) -> "tuple[list[Any], NDArray[np.intp]]":
    """The distinct values that these stand for, and the place of each among them."""
    import numpy as np

    kind, empty = column.value if column.mostly_whole else column.type, column.empty
    found: list[Any] = [empty if each is None else kind(each) for each in held]
    known = set(found)
    distinct = [*known & {None}, *sorted(known - {None})]
    place = {value: at for at, value in enumerate(distinct)}
    return distinct, np.array([place[value] for value in found], dtype=np.intp)


def _as_held(array: "pa.Array") -> "pa.Array":
    return array.dictionary_encode() if array.type == _arrow_type("item") else array


def _one_below_another(name: str, tables: Sequence[TrialTable]) -> "pa.Array":
    import pyarrow as pa

    if all(table._is_empty(name) for table in tables):
        return pa.nulls(sum(map(len, tables)))
    parts = [table._held(name) for table in tables if table]
    first, is_text = parts[0], pa.types.is_dictionary(parts[0].type)
    if any(p.type != first.type or (is_text and p.dictionary != first.dictionary) for p in parts):
        parts = [part.cast(_empty(name, 0).type) for part in parts]
    return _narrow(pa.concat_arrays(parts))


def _empty(name: str, rows: int) -> "pa.Array":
    import pyarrow as pa

    kind = _arrow_type(name)
    return pa.nulls(rows, pa.dictionary("int32", kind) if kind == "large_string" else kind)


def _narrow(array: "pa.Array") -> "pa.Array":
    import pyarrow as pa
    from pyarrow import compute

    is_text = pa.types.is_dictionary(array.type)
    if is_text and len(array.dictionary) == 1 and not array.dictionary[0].as_py():
        return pa.nulls(len(array))
    if is_text:
        return array.cast(pa.dictionary(_whole_type(len(array.dictionary)), "large_string"))
    if pa.types.is_integer(array.type):
        return array.cast(_whole_type(max(map(abs, compute.min_max(array).as_py().values()))))
    return array


def _whole_type(largest: int) -> str:
    return next((f"int{bits}" for bits in (8, 16, 32) if largest < 2 ** (bits - 1)), "int64")


@lru_cache(maxsize=4096)
def _arrow_type(name: str) -> "pa.DataType":
    import pyarrow as pa

    return pa.type_for_alias(_ARROW_TYPES[column_named(name).plain_type])
