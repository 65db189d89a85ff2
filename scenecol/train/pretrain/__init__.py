"""Pretraining: shot contrastive learning adapts a model's encoders to films that have no labels.

Each shot is a query. It is pulled towards its key, a similar shot nearby, and away from others.

run            the whole job, from a library to a model; `settings` holds its options
trainer        the loop over one encoder's rounds and steps, with checkpoints
loaders        batches of shots, which `augment` turns into random views
positive_keys  the choice of each query's key
learner        one step of the optimiser, on the loss that `contrast` defines
projection     the linear layer that is trained over a frozen encoder
process_group  the processes that torchrun starts
monitoring     curves and pictures to look at during a run
"""
