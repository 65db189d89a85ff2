"""The values that every stage passes on, and what is computed from them alone.

values                         transitions, shots, scenes, chapters and cues
segmentation                   one film's result; `records` is its JSON, and `svg` its picture
material                       what encoders read of a film: keyframes, sound and features
selection, breaks              from the scores of cuts to scenes, and to ad breaks
clock, editor_clock, timecode  frames, a player's seconds and an editor's timecode
"""
