"""A library: a folder that holds what training and search need of each film."""
