"""General services that know nothing of films: files, text, settings, processes and FAISS."""
