"""Fill a library from data that other programs made."""
