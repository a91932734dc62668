"""The rows of a track or a step file, from CSV as spreadsheets save it or from JSON."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from corpora.files import read_text
from corpora.lab.cells import Row, plain_text
from envs.errors import InputError

FORMAT = 1
SUFFIXES = (".csv", ".tsv", ".json")
MAX_BYTES = 100_000_000  # a day of boxes at 25 frames a second


def read_rows(path: Path, key: str, columns: Sequence[str]) -> list[Row]:
    """Rows that have `columns`. In JSON they are a list, alone or under `key` beside `format`."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: a workbook; save the sheet as CSV")
    text = read_text(path, MAX_BYTES)
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    rows = list((_json_rows if path.suffix.lower() == ".json" else _sheet_rows)(path, text, key, columns))
    for row in rows:
        _require_known_format(row.place, row.cells.get("format"))
    # The first column is a time. A spreadsheet takes a typed 01:30 for an hour and a half, and saves 01:30:00.
    times = {row.text(columns[0]) for row in rows}
    if len(times) > 2 and all(re.fullmatch(r"\d+:\d\d:00", time) for time in times):
        raise InputError(
            f"{path}: every {columns[0]} ends in :00, like {max(times)}, as when a spreadsheet "
            "takes mm:ss for hours and minutes; give the times in seconds"
        )
    return rows


def has_columns(path: Path, columns: Sequence[str]) -> bool:
    """Whether the start of a file names `columns`, in a header or as keys."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(4096)
    if path.suffix.lower() == ".json":
        return set(columns) <= {_column(key) for key in re.findall(r'"([^"]*)"\s*:', head)}
    return any(set(columns) <= set(map(_column, re.split("[,;\t|]", line))) for line in head.splitlines())


def as_json(key: str, rows: Sequence[dict[str, Any]], source: str) -> str:
    """One row a line. `source` says where they come from."""
    lines = ",\n".join(f" {json.dumps(row, ensure_ascii=False)}" for row in rows)
    return f'{{"format": {FORMAT}, "source": {json.dumps(source)}, "{key}": [\n{lines}\n]}}\n'


def _require_known_format(place: str, version: object) -> None:
    if version is not None and not re.fullmatch(rf"({FORMAT}([.,]0*)?)?", shown := plain_text(str(version))):
        raise InputError(f"{place}: format {shown[:20]} is newer than, or unknown to, this version's {FORMAT}")


def _column(name: str) -> str:
    """`Time (s)` and `time_s` are `time`."""
    return re.sub(r"[ _]*[ _(\[](s|sec|seconds|mm:ss|px)[)\]]?$", "", name.strip().strip('"').strip().casefold())


def _json_rows(path: Path, text: str, key: str, columns: Sequence[str]) -> Iterator[Row]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not JSON: {error}") from None
    if isinstance(content, dict):
        content = {_column(name): value for name, value in content.items()}
        _require_known_format(str(path), content.get("format"))
        content = content.get(key)
    if not isinstance(content, list):
        raise InputError(f'{path}: expected a list of rows with {" and ".join(columns)}, alone or under "{key}"')
    for number, row in enumerate(content, 1):
        cells = {_column(name): value for name, value in row.items()} if isinstance(row, dict) else {}
        if missing := [column for column in columns if column not in cells]:
            raise InputError(f"{path}, row {number}: has no {' or '.join(missing)}")
        yield Row(f"{path}, row {number}", cells, ".")


def _sheet_rows(path: Path, text: str, key: str, columns: Sequence[str]) -> Iterator[Row]:
    lines = io.StringIO(text).readlines()
    start, delimiter = _find_header(path, lines, columns)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        (_, names), *body = [(start + reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: not CSV: {error}; check the quotes") from None
    header = list(map(_column, names))
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}, line {start + 1}: two columns are named {twice[0]}")
    marks = {m[1] for _, cells in body for cell in cells if (m := re.fullmatch(r"[\d:]+([.,])(\d\d?|\d{4,})", cell))}
    mark = marks.pop() if len(marks) == 1 else "," if delimiter == ";" else "."
    named = max(index for index, name in enumerate(header) if name) + 1
    for number, cells in body:
        if "".join(cells[named:]).strip():
            raise InputError(
                f"{path}, line {number}: more cells than the header has names; quote any cell that holds {delimiter!r}"
            )
        if list(map(_column, cells)) != header:
            yield Row(f"{path}, line {number}", dict(zip(header, cells, strict=False)), mark)


def _find_header(path: Path, lines: Sequence[str], columns: Sequence[str]) -> tuple[int, str]:
    """The first line that names `columns`, below any title, and the delimiter with which it does."""
    for index, line in enumerate(lines[:50]):
        for delimiter in ",;\t|":
            if set(columns) <= set(map(_column, line.split(delimiter))):
                return index, delimiter
    raise InputError(f"{path}: no header names the columns {', '.join(columns)}; line 1 is {lines[0].strip()[:60]!r}")
