"""Train a boundary head on labelled films."""
