"""Whole jobs, most of them over many films. Each module is what one command does."""
