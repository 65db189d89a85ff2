"""Three jobs for archives that nobody has time to watch.

frames/           the few frames that stand for a film
tags              the names of what each shot shows
search/           a library's shots that fit a picture, a moment or a tag
picture_vectors   the vectors by which frames/ and search/ compare pictures
"""
