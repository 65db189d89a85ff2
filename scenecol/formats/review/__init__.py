"""The review page, in which people correct scenes.

page                                gathers the result and its thumbnails
review.html, review.css, review.js  the template, and the style and script that it includes
"""
