"""The files in a stored film's folder. Each module reads, checks and writes its own.

description  the film's file, length and shots
identity     the digests by which the film is recognised
keyframes    three JPEGs for each shot
arrays       the sound and the imported features
labels       a person's scene boundaries
"""
