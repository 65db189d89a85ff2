"""Write films: chapters in place, copies with chapters, and clips."""
