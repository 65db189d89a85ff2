"""Lists that people type, or keep in spreadsheets.

One rule holds throughout: a line that holds a time is used as its writer meant, or named in an
error. `columns` reads tables that have a header row. `entries` reads the rest: `lines` finds the
times at each line's edges, `layout` decides which lines are entries, and `prose` judges the others.
"""
