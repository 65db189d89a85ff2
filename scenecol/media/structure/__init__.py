"""Parse Matroska and MP4 files ourselves, for what FFmpeg does not report of them.

`parts` has what the two formats share. `ebml` and `boxes` are their syntaxes. `matroska` and `mp4`
give a file's layout, and `matroska_extras` and `mp4_extras` what a remux of it would lose.
"""
