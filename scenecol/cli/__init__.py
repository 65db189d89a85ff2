"""The command line: options in, one call to the Python API, results out."""
