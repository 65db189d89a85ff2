"""General services, which the rest of the package builds on.

files, fingerprints       atomic writes, JSON records, and digests of files
text, config, templates   the text that people save, settings, and HTML pages
batch                     the one runner for many films, with its policy for failure
workers, ray_cluster      where a batch runs; `relay` brings a worker's progress back
processes, threads        child processes and threads that leave the calling program as it was
neighbours, vector_index  FAISS: exact neighbours, and an index that is kept in a file
arrays                    small operations on NumPy arrays
"""
