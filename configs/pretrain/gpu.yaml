# Train whole networks, starting from timm's weights. `pretrain` picks this preset by itself if
# there is a CUDA GPU and the library has keyframes for at least 100,000 shots.

train: networks
refresh_epochs: 2
queue_size: 16384
momentum: 0.999
temperature: 0.1
epochs: 10
learning_rate: 0.0002
weight_decay: 0.05
