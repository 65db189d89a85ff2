"""Fine-tuning: train a head on labelled films, over frozen encoders.

run       the whole job, from a library to a model; `settings` holds its options
folds     which films train the head, and which validate it
examples  windows of shots with their targets, from films that are re-edited at random
trainer   the loop over epochs, with validation and checkpoints
learner   one head's loss and optimiser
"""
