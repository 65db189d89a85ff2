"""The values that every stage passes on, and what is computed from them alone."""
