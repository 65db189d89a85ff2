"""The files in a stored film's folder, by kind.

identity   the digests by which the film is recognised
keyframes  three JPEGs for each shot
material   the shots, the sound and the imported features
labels     a person's scene boundaries
"""
