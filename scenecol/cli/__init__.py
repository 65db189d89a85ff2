"""The command line: options in, one call to the Python API, results out.

main      the two programs, and the table of commands
console   progress bars, one-line errors and exit codes
options   the options that several commands share

The other modules hold the commands, grouped by subject.
"""
