"""Read the lists that people type, or keep in spreadsheets.

plain        reads a list without a header row, by the steps from `lines` to `starts`
lines        splits the text into lines
times        finds every time in a line
rows         reads a line as an entry, with its times at one edge
layout       decides which lines are entries
prose        checks that no other line was meant as one
ranges       tells each row's start and end from the times in its title
titles       takes what is left of each line
headings     reads what a heading says of the times under it
starts       refuses numbers that have two readings, and turns the others into starts

tables       reads a list with a header row, by `cells`, `headings` and `starts`
cells        finds the header, and splits the rows into columns
punctuation  the bullets and marks that several steps know

One rule holds throughout: a line that holds a time is used as its writer meant, or named in an
error.
"""
