"""Parse Matroska and MP4 files ourselves, for what FFmpeg does not report of them.

parts                        what the two formats share
ebml, boxes                  the syntax of each
matroska, mp4                a file's layout
matroska_extras, mp4_extras  what a remux of a file would lose
matroska_ids                 the IDs of Matroska's elements
"""
