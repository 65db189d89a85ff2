"""Bring a library of release 0.1 up to date. One that is up to date has no work for this code.

unidentified  give a film the digests that 0.1 did not store
retired       recover the films that 0.1 took out when their files changed
"""
