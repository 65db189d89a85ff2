"""Whole jobs, most of them over many films. A module with a command's name does that command.

inputs    the films that files, folders and libraries stand for
results   the batch that segment, shots and tag share: analyse each film, and write its outputs
"""
