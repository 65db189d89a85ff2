"""The review page, in which people correct scenes."""
