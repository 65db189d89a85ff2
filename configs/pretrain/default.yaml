# Train a linear projection on top of each frozen encoder. This takes minutes on a CPU.
# Other presets, and your own files, override only the settings that they name.
# docs/pretraining.md explains the terms query, key and negative.

# What to train. `projection` trains a linear projection. `networks` trains a whole timm backbone
# on the keyframes, and a small network on the sound.
train: projection
modalities: null         # What the model reads, such as [picture, sound]. null reads everything.
dim: 256                 # The size of a projection's output.
backbone: resnet50.a1_in1k  # For `networks`: the name of any timm model.
pretrained: true         # For `networks`: start from timm's pretrained weights.
size: 224                # For `networks`: the height and width of a keyframe, in pixels.

# How a query's key is chosen. `nearest` picks one of the most similar shots in the window.
# `random` picks any shot in the window. `adjacent` picks the previous or the next shot.
# `self` uses an augmented copy of the query.
keys: nearest
window: 8                # The window holds this many shots on each side of the query.
top_k: 8                 # `nearest` draws the key from this many of the most similar shots.
refresh_epochs: 1        # Search for the most similar shots again after this many epochs.

queue_size: 1024         # The number of earlier keys that are kept as negatives.
momentum: 0.95           # Near 1, the key encoder follows the query encoder slowly.
temperature: 0.2         # The loss divides each similarity by this number.
# Which queued keys count as negatives. `film` uses only keys from the query's own film that lie
# outside its window. `library` uses the whole queue.
negatives: film
dropout: 0.3             # The share of a frozen encoder's values that augmentation hides.

epochs: null             # null trains for 20 epochs or about a million queries, whichever is less.
batch_size: 256          # The number of queries in a batch, in total across all processes.
optimizer: adamw         # adamw or sgd.
learning_rate: 0.005     # The rate starts here, and falls to 0 along a cosine.
weight_decay: 0.0
seed: 0

mixed_precision: true    # This applies only on CUDA.
# The number of processes that read keyframes. null uses the spare cores on CUDA, and 0 otherwise.
workers: null
checkpoint_seconds: 60   # The time between checkpoints.
