"""Fill a library from data that other programs made.

features, splits and movienet each do one `scenecol import` command. The modules whose names end
in `_files` read and check the files for them, and change no library.
"""
