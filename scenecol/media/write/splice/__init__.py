"""Put chapters into Matroska or MP4 by changing only the bytes that hold and index them.

A remux keeps just what FFmpeg models. A splice keeps the rest too: links between files, nested
and private tags, data tracks and edit lists.

`matroska` and `mp4` work out which bytes to change, and `edits` copies the file with the changes.
For `mp4`, `mp4_chapters` builds the new boxes, and `mp4_positions` corrects what has moved.
"""
