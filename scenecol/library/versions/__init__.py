"""Tell whether a new film is a repaired copy, a new encode or an edit of a stored film.

Such a film has other digests, so its pictures are compared. The steps are:

candidates   pick the stored films to compare with, by folder and name
stills       reduce both films to thumbnails
likeness     measure how much of the stored film the new one shows
replacement  decide whether it replaces the stored film, and move the labels across
"""
