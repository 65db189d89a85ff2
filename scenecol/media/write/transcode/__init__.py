"""Encode parts of a film again: `transcoder` writes a clip from its `picture` and `sound`."""
