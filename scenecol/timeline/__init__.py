"""The values that every stage passes on, and what is computed from them alone.

values        transitions, shots, scenes, chapters and cues
segmentation  one film's result
records, svg  a result as JSON, and as a picture
material      what encoders read of a film: keyframes, sound and features
selection     chooses scenes from the scores of cuts
breaks        chooses ad breaks
clock         converts between a film's frames and a player's seconds
editor_clock  the same film as a video editor counts it
timecode      reads and writes times and timecode
"""
