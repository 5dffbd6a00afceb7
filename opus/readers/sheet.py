"""Find the table on a sheet made for people: below titles and above notes, with or without a header."""

from collections.abc import Iterator
from itertools import accumulate, chain, islice, pairwise, zip_longest

from opus._util.text import counted
from opus.readers import orange
from opus.readers.cells import tidy
from opus.readers.grid import CellBatch, CellGrid, Column, check_names, named_columns, shorten
from opus.readers.rows import Body, filled, is_totals_row, may_be_note
from opus.readers.source import ByteSource

SAMPLE_ROWS = 200

Records = list[tuple[int, list[str]]]  # rows of any length, each after the number of its line
Groups = Iterator[Records | CellBatch]  # the last is never a CellBatch


def find_table(first: Records, rest: Groups, source: ByteSource, parted_by: str = "") -> CellGrid:
    """The columns and their rows, judged by `first`. A comma may have split a number, and a space a name."""
    options, notes = source.options, source.notes
    kept = list(islice((i for i, (_, row) in enumerate(first) if tidy("".join(row))), SAMPLE_ROWS))
    if not kept:
        raise ValueError("no rows are left after those skipped" if options.skip_rows else "the file is empty")
    lines, rows = [first[i][0] for i in kept], [_tidied(first[i][1]) for i in kept]
    blocks = [i - n_filled for n_filled, i in enumerate(kept)]  # how many empty rows come before each
    if len(set(blocks)) > max(len(kept) / 2, 4):  # double spacing sets nothing apart
        blocks = [0] * len(kept)
    body, grid = Body(rows), CellGrid([], iter(()))
    end = top = body.top(blocks) if options.skip_rows is None else 0
    header = body.is_names(top) if options.header is None else options.header
    if header is None and (header := options.usual.get("header")) is None:
        raise ValueError(f"line {lines[top]} could be column names or data; give header=True or header=False")
    is_orange = options.file_format == "orange" or source.suffix == ".tab"
    if not header:
        if options.header is None:
            notes.append(f"line {lines[top]} is data, not column names; header=True overrides that")
        cells = enumerate(rows[top] + [""] * (body.width - len(rows[top])))
        grid.columns = [Column(f"column_{i + 1}", unnamed=not cell and i > 0) for i, cell in cells]
    elif (end := top + orange.read_header(grid, rows[top:], expected=is_orange)) == top:
        if parted_by == " " and rows[top][0] == "#" and len(rows[top]) > body.width:  # as NumPy writes it
            del rows[top][0]
        end, names = body.heading_end(top + 1), rows[top]
        groups = top > 0 and blocks[top - 1] == blocks[top] and len(filled(rows[top - 1])) > 1
        groups = groups and parted_by != " " and max(filled(rows[top - 1])) < max(len(names), body.width)
        if len({*(joined := _joined(rows[top - groups : end]))} - {""}) > len({*names} - {""}):
            top, names = top - groups, joined  # the rows around complete names that lack or repeat
            notes.append(f"joined the names on lines {lines[top]} to {lines[end - 1]}")
        else:
            notes += [f"left out line {line}: it holds units or more names" for line in lines[top + 1 : end]]
        if _lacks_row_names(names, rows[end:], body, told=bool(options.header), commas=parted_by == ","):
            notes.append(f"line {lines[top]} has one name too few, so the first column holds the rows' names")
            names = ["", *names]
        grid.columns = named_columns(names)
    advice = f"rename one or, if line {lines[top]} is data, give header=False"
    check_names((column.name for column in grid.columns), advice)
    if top:
        notes.append(f"the table starts on line {lines[top]}; left out what is above it ({_quoted(rows[0])})")
    # A row may stop short of the last columns if these are empty in other rows too.
    ends = sorted(len(row) if row[-1] else max(filled(row)) + 1 for row in rows[end:] if any(row[1:]))
    ends = [1] if options.pad_rows else [] if parted_by == " " else ends[1 + len(ends) // 50 :]
    below = chain([first[kept[end - 1] + 1 if header else kept[top] :]], rest)
    grid.batches = _rectangular(_without_footer(below, body, source), grid.columns, ends, notes)
    return grid


def _tidied(row: list[str]) -> list[str]:
    return list(map(str.strip if "".join(row).isascii() else tidy, row))


def _quoted(row: list[str]) -> str:
    return shorten(" ".join(filter(None, row)))


def _joined(rows: list[list[str]]) -> list[str]:
    """Each column's names from top to bottom. A group's name stands above its first column only."""
    stacks = zip_longest(*rows, fillvalue="")
    spread = accumulate(stacks, lambda left, own: own if own[0] or not any(own) else (left[0], *own[1:]))
    return [" ".join(dict.fromkeys(filter(None, names))) for names in spread]


def _lacks_row_names(names: list[str], rows: list[list[str]], body: Body, told: bool, commas: bool) -> bool:
    """R's write.table gives the first column no cell in the header. A name may as well have been lost."""
    if len(names) not in body.used or body.width != len(names) + 1:
        return False
    if {len(row) for row in rows if not body.is_scant(row)} != {body.width}:
        return False
    digits = ["".join(cells).replace("-", "").isdecimal() for cells in body.columns]
    split = commas and any(map(all, pairwise(digits))) and "." not in "".join(rows[0])
    if not told and (split or len({row[0] for row in rows}) < len(rows)):
        raise ValueError(
            f"the header ({_quoted(names)}) has one name too few; add it, or quote values that hold the "
            "separator, or give header=True if it is the first column that has no name"
        )
    return True


def _without_footer(groups: Groups, body: Body, source: ByteSource) -> Groups:
    """Hold back the end of the file, so as to drop what the user skips, notes and a totals row."""
    held: Records = []
    for group in groups:
        if isinstance(group, CellBatch):
            yield from (held, group)
            held = []
            continue
        held = held + group
        if (cut := _last_filled(held, len(held)) - source.options.skip_footer - SAMPLE_ROWS) > 0:
            yield held[:cut]
            held = held[cut:]
    end = len(held)
    for _ in range(min(source.options.skip_footer, end)):
        end = max(_last_filled(held, end), 0)
    last, footer, scant = _last_filled(held, end), 0, []
    while last > 0 and ((row := _tidied(held[last][1])) == ["```"] or body.is_scant(row)):
        scant.append(last)
        above = _last_filled(held, last)
        apart = last - above > 1 and above - _last_filled(held, above) == 1
        footer, last = last if apart or body.is_remark(row) else footer, above
    if not source.options.pad_rows:
        _refuse_possible_notes(held, [i for i in reversed(scant) if not footer or i < footer], body)
    if footer:
        (line, row), end = held[footer], _last_filled(held, footer) + 1
        source.notes.append(f"left out what is below the table, from line {line} ({_quoted(row)})")
    last = _last_filled(held, end)
    if last > 0 and is_totals_row(_tidied(held[last][1]), [row for _, row in held[:last]]):
        source.notes.append(f"left out line {held[last][0]}: it holds totals")
        end = last
    yield held[:end]


def _refuse_possible_notes(held: Records, scant: list[int], body: Body) -> None:
    """The rows at `scant` end the table, and are neither set apart nor worded as remarks."""
    above = [row for _, row in held[: scant[0]]] if scant else []
    above = [row for row in map(_tidied, above) if any(row)]
    for i in scant:
        line, row = held[i][0], _tidied(held[i][1])
        if may_be_note(row, above, body.size):
            count = sum(any(_tidied(row)) for _, row in held[i:])
            raise ValueError(
                f"line {line} ({_quoted(row)}) has {counted(len(filled(row)), 'value')} for "
                f"{len(body.used)} columns, and could be a note or data; skip_footer={count} ends the "
                "table above it, and pad_rows=True keeps it"
            )


def _last_filled(records: Records, end: int) -> int:
    return next((i for i in reversed(range(end)) if tidy("".join(records[i][1]))), -1)


def _rectangular(
    groups: Groups, columns: list[Column], ends: list[int], notes: list[str]
) -> Iterator[CellBatch]:
    width, padded = len(columns), 0
    named = max((i + 1 for i, column in enumerate(columns) if not column.unnamed), default=1)
    for group in groups:
        if isinstance(group, CellBatch):
            if len(group.texts) == width:
                yield group
                continue
            rows = zip(*(texts.fill_null("?").to_pylist() for texts in group.texts), strict=True)
            group = list(zip(group.lines.tolist(), map(list, rows), strict=True))
        records = []
        for line, row in group:
            if len(row) != width:
                if not "".join(row).strip():
                    continue
                if len(row) < min([*ends[:1], named]) or "".join(row[width:]).strip():
                    raise ValueError(_ragged_message(line, row, width))
                padded = padded or (line if len(row) < named else 0)
                row = (row + [""] * width)[:width]
            records.append((line, row))
        if records:
            yield CellBatch.of(records)
    if padded:
        notes.append(f"read the last cells as empty where rows lack them, first on line {padded}")


def _ragged_message(line: int, row: list[str], width: int) -> str:
    advice = "quote values that hold the separator" if row[width:] else "pad_rows=True adds empty last cells"
    return (
        f"line {line} ({_quoted(row)}) has {counted(len(row), 'value')} for {width} columns; {advice}, "
        "skip_rows= and skip_footer= leave out lines above and below the table, and separator= splits anew"
    )
