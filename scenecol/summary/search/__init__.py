"""Find a library's shots by a picture, by a moment of a film, or by a tag.

searcher        reads a query, asks the index that suits it, and makes hits of the matches
picture_index   the shots that look most like a query, by the stored index of their `vectors`
tag_index       the shots that most surely have a tag
matches         what an index returns
results         hits as a table, as JSON or as a page of thumbnails
"""
