"""Encode parts of a film again.

transcoder      writes a clip
picture, sound  encode its two tracks
"""
