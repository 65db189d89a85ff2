"""Lists that people type, or keep in spreadsheets.

One rule holds throughout: a line that holds a time is used as its writer meant, or named in an
error. `plain` reads a list without a header row, in these stages:

1. `lines` splits the text, and has `times` find every time in each line.
2. `layout` decides which lines are entries. It makes `rows` of them, and has `prose` check that
   no other line was meant as an entry.
3. `ranges` tells each row's start and end from the times in its title.
4. `titles` takes what is left of each line.
5. `headings` reads what the lines above the list say of its times.
6. `starts` refuses numbers that have two readings, and turns the others into starts.

`tables` reads a list with a header row. It has `cells` split the text into columns, chooses among
them, and shares stages 5 and 6. `punctuation` has the bullets and marks that several stages know.
"""
