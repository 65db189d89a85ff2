"""The one path from a film to a Segmentation.

scan        the decoding pass, which gives a film's shots, keyframes, sound and cues
stages      runs that pass and the stages that add to its result, unless the `cache` has it
segmenter   the stage that scores cuts, and the function `segment`
stored      embeddings of a library's films, which need no decoding

`stages` and `segmenter` import PyAV and torch only once there is work for them, so that a cached
result returns at once.
"""
