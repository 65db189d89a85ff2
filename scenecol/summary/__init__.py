"""For archives that nobody can watch: representative frames, tags and search."""
