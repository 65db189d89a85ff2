# Continue training the starting model's head. This takes under a minute on a CPU.
# Other presets, and your own files, override only the settings that they name.

# Which head to train. `start` continues with the starting model's head. `similarity` and `mlp`
# train a new head from scratch: the first is scenecol's kind, and the second is ShotCoL's.
# From Python, you can also give the `kind` of a Head subclass that you have imported.
head: start
similarity:              # The shape of a new similarity head.
  members: 3             # The number of networks whose scores are combined.
  reach: 14              # Each shot is compared with this many shots on each side.
  links: 12              # The number of values that describe a pair of shots.
  width: 48              # The number of values that describe a cut.
  depth: 1               # Each of these layers lets a cut see two more cuts on each side.
  refinements: 0         # Each of these layers lets a pair of shots see the pairs around it.
  dropout: 0.3
mlp:                     # The shape of a new mlp head.
  context: 2             # The head reads this many shots on each side of a cut.
  hidden: [4096, 1024]   # The sizes of the hidden layers.
  dropout: 0.5
head_settings: {}        # The arguments of your own head's constructor, such as {width: 32}.
modalities: null         # What the model reads, such as [picture, sound]. null reads everything.
label_share: 1.0         # Train on this share of the labelled films.

epochs: 12               # The largest number of epochs.
patience: 6              # Stop after this many epochs without a better validation AP.
batch_size: 640          # The number of cuts in a batch.
# The peak learning rate. The rate rises to this peak, and then falls to 0 along a cosine.
# null picks a rate that suits the head.
learning_rate: null
weight_decay: 0.05
# How much extra weight a scene boundary gets in the loss: 0 is none, and 1 balances the classes.
# The weight is (other cuts / boundaries) ** balance.
balance: 0.5
augment: true            # Swap scenes, drop shots and modalities, and play films backwards.
seed: 0
checkpoint_seconds: 20   # The time between checkpoints.
