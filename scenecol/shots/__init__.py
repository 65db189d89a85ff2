"""Find the transitions between a film's shots.

detector        what a detector is, and the table of those that have a name
learned         the default detector, a small network that reads `gap_features`
quick           the detector of --quick, which guesses from `codec_hints` and decodes little
listed          a user's own shot list, in the place of a detector
classic/        eight published methods, for study and comparison
cuts, fades     the last steps of a detector: the exact frame of a cut, the extent of a fade
thumbnails      operations on the small pictures that detectors compare
scoring, plot   how well a detector did, as figures and as a chart

A sample is a decoded frame that a detector reads. Gap i lies between samples i and i + 1.
"""
