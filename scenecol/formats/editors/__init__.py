"""The timelines of video editors."""
