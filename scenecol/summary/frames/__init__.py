"""Choose the few frames that stand for a film, with the cheapest steps first.

summarize    the whole job, from a film's path to its Summary
candidates   from all of the film's stills to a few hundred good ones
motion       how the picture moves around a still, which `candidates` judges it by
selection    from the candidates to those that differ most, by a network and `clusters`
folder       the Summary, and the folder that stores it with its contact `sheet`
"""
