"""Put chapters into Matroska or MP4 by changing only the bytes that hold and index them.

matroska, mp4  work out which bytes to change
mp4_chapters   builds the new boxes
mp4_positions  corrects the positions of what has moved
edits          copies the file with the changes

A remux keeps just what FFmpeg models. A splice keeps the rest too: links between files, nested
and private tags, data tracks and edit lists.
"""
