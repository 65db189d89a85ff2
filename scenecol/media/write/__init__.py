"""Write films: `chapters` gives a film chapters, in place or in a copy, and `clips` cuts one up.

They have three ways to make a file:

- `splice` changes a few of the film's bytes.
- `remux` copies its packets into a new container.
- `transcode` decodes it and encodes it again.

`verify` compares a new file with its source, and `unfinished` tells whether the source may still
change. `output` opens a file for PyAV to write, and `clip_tags` chooses the tags of a clip.
"""
