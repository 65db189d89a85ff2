"""Copy a film's packets into a new container, without decoding them.

whole_film  makes a copy with chapters, after a trial
copier      writes a range of frames
headers     gives the new file its tracks and tags
sources     reads the packets, track by track
"""
