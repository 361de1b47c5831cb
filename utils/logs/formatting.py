"""Turns many rows into text quickly. With one-step episodes this is most of the cost of logging."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence


def format_rows(
    rows: Sequence[Mapping[str, object]],
    columns: Sequence[str],
    convert: Callable[[object], object],
) -> Iterator[tuple[object, ...]]:
    """Each row's values, converted. `convert` must print a whole number as `str` does."""
    cells = (_format_column([row.get(name) for row in rows], convert) for name in columns)
    return zip(*cells, strict=True)


def _format_column(values: list[object], convert: Callable[[object], object]) -> Iterable[object]:
    """Most of a log's columns repeat their values, so each is converted once."""
    types = set(map(type, values))
    if types == {int}:
        return values
    if types in ({float}, {bool}):
        return map({value: str(convert(value)) for value in set(values)}.get, values)
    return map(convert, values)
