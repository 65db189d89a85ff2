"""Copy a film's packets into a new container, without decoding them.

`copier` writes a range of frames, with the tracks and tags of `headers` and the packets of
`sources`. `whole_film` uses it to make a copy with chapters, after a trial.
"""
