"""Write and read the timelines of video editors.

edl, fcpxml, otio, xmeml  one format each, with its reader beside its writer
sequence                  what the writers start from: the film, cut into a clip for each scene
contents                  what the readers collect: a timeline's markers and clips
conform                   finds where those markers and clips lie in the film
"""
