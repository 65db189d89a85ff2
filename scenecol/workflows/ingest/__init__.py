"""`scenecol ingest`: decode films once, and keep what training and segmenting need of them.

command  the phases in their order
run      what the phases share, and the jobs that they give to workers
read     phase 1: learn what each file holds
follow   phase 2: record where each stored film now lies
add      phase 3: decode and store the new films
refresh  phase 4: store again whatever is outdated or damaged in a stored film
"""
