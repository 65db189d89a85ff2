"""Tell what each time in a row is: its number, start, end or length, or a part of its title."""

from itertools import pairwise, zip_longest

from scenecol.errors import FormatError
from scenecol.formats.entries import are_row_numbers
from scenecol.formats.typed.punctuation import CELL_MARKS, RANGE_MARK, has_text
from scenecol.formats.typed.rows import Row
from scenecol.formats.typed.times import Notation

# An end meets the next start when it is the same, or the frame or second before it.
MEETS_WITHIN = 1.0


def is_one_series(rows: list[Row]) -> bool:
    """Whether the list is one line of starts, as in `2.4, 5.6, 9.2`."""
    first = rows[0]
    if len(first.times) < 2 or any(row.has_words for row in rows):
        return False
    if len(rows) == 1:
        may_be_range = first.start.value == 0 or first.joint == " " or _has_range_mark(first)
        return len(first.times) > 2 or not may_be_range
    values = (time.value for row in rows for time in row.times)
    if len(first.times) > 2 and all(before < after for before, after in pairwise(values)):
        raise first.line.error(  # `60 140 230` above `300 400 500`
            "may hold several starts, or one entry. Put each start on a line of its own."
        )
    return False


def keep_own_times(rows: list[Row]) -> list[Row]:
    """Make each row's times open with its start. A second time is its end or its length."""
    if _open_with_row_numbers(rows):
        rows = [row._replace(times=row.times[1:]) for row in rows]
    count = min(len(row.times) for row in rows)
    return _as_columns(rows, count) if count > 1 else _with_some_ends(rows)


def give_lengths(rows: list[Row]) -> bool:
    """Whether each row's second time is its length, as in `Harbour 1:00 (4:00)` above 5:00."""
    fewest_rows = 3 if rows[0].time_first else 2
    if len(rows) < fewest_rows or any(len(row.times) < 2 for row in rows):
        return False
    for row, following in pairwise(rows):
        end = row.start.value + row.times[1].value
        if not abs(end - following.start.value) <= MEETS_WITHIN:
            return False
    return not (_all_meet(rows) and _runs_forwards(rows[-1]))  # From 0, a length is an end too.


def _open_with_row_numbers(rows: list[Row]) -> bool:
    """`1,0,Opening` above `2,60,Harbour` does. The shots `0 0` and `1 95` do not."""
    if any(len(row.times) < 2 for row in rows):
        return False
    if not are_row_numbers([row.start.text for row in rows]):
        return False
    if rows[0].has_words and rows[0].times[1].value == 0:
        return True
    values = [time.value for row in rows for time in row.times[:2]]
    return not all(before <= after for before, after in pairwise(values))


def _as_columns(rows: list[Row], count: int) -> list[Row]:
    """Every row has `count` times. After a title, the first of them may still belong to it."""
    if rows[0].time_first and rows[0].start.notation == Notation.NUMBER:
        count = 2  # 0 60 12 Angry Men
    rows = [row.outermost(count) for row in rows]
    first = rows[0]
    follows_a_title = not first.time_first and has_text(first.before)
    if not follows_a_title or first.joint in CELL_MARKS:  # Opening,0:00,1:00
        return rows
    if _has_range_mark(first):
        has_own_mark = first.joint.strip() != first.separator  # Harbour: 1:00 - 2:00
        may_be_title = len(rows) == 1 and not first.separator  # John 3:16 - 5:00
        if first.start.value == 0 or (has_own_mark and not may_be_title):
            return rows
    if (len(rows) > 1 and _all_meet(rows)) or give_lengths(rows):
        return rows
    raise _two_times_error(first)  # Verse 3:16 5:00


def _with_some_ends(rows: list[Row]) -> list[Row]:
    """Some rows have one time. In the others, the inner time is part of a range or of the title."""
    singles = [row for row in rows if len(row.times) == 1]
    separators = {row.separator for row in singles}
    are_most_pairs = len(singles) < len(rows) / 2
    kept = []
    for row, following in zip_longest(rows, rows[1:]):
        pair = row.outermost(2)
        single = row.outermost(1)
        if len(row.times) == 1 or not _runs_forwards(pair):  # 5:00 3:10 to Yuma
            kept.append(single)
            continue
        has_own_mark = _has_range_mark(pair) and pair.joint.strip() not in separators
        are_alike = pair.start.notation == pair.times[1].notation
        are_columns = are_most_pairs and are_alike and (row.time_first or pair.joint in CELL_MARKS)
        if has_own_mark or are_columns or (following and _meets(pair, following)):  # 1:00 - 1:30
            kept.append(pair)
        elif row.time_first or single.separator in separators:  # 1:00 3:10 to Yuma
            kept.append(single)
        else:
            raise _two_times_error(row)  # `Harbour 1:00 (4:00)` under `Opening 0:00`
    return kept


def _has_range_mark(row: Row) -> bool:
    return bool(RANGE_MARK.fullmatch(row.joint))


def _runs_forwards(row: Row) -> bool:
    return row.start.value <= row.times[1].value


def _meets(row: Row, following: Row) -> bool:
    return 0 <= following.start.value - row.times[1].value <= MEETS_WITHIN


def _all_meet(rows: list[Row]) -> bool:
    return all(_meets(row, following) for row, following in pairwise(rows))


def _two_times_error(row: Row) -> FormatError:
    return row.line.error(
        "ends with two times. Put its start at the front of the line.", quote=True
    )
