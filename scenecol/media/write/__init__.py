"""Write films with chapters, and clips.

chapters    gives a film chapters, in place or in a copy
clips       cuts a film into files

splice/     makes a file by changing a few of the film's bytes
remux/      makes one by copying its packets into a new container
transcode/  makes one by decoding it and encoding it again
verify/     compares a new file with its source

unfinished  tells whether the source may still change
output      opens a file for PyAV to write
clip_tags   chooses the tags of a clip
"""
