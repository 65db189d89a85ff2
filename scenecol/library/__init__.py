"""A library: a folder that holds what training and search need of each film.

store       the library's folder: adding, listing and retiring films
film        one stored film
layout      the names of the stored files, and how they are read and written
parts/      each kind of file in a film's folder
revisions   digests of those parts, on which caches depend
names       finding a film by what a user calls it
splits      which films are in each split
shot_rows   one numbering for the shots of many films
matching    whether a file holds a stored film
versions/   whether a new film is a repaired copy, a new encode or an edit of a stored one
upgrade/    bringing a library of release 0.1 up to date
importers/  features, splits and MovieNet
overview    what `scenecol info` shows
paths       the files that no report may replace
"""
