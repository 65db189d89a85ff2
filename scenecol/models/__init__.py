"""Models: encoders turn each shot into vectors, and a head scores each cut from them.

model            encoders, a head and a threshold together; `folder` knows their files
encoder          the base class of encoders; `picture` and `sound` hold the built-in ones
cues             what is measured at a cut, such as the loudness
heads            the base class of heads, and ShotCoL's head
similarity_head  the default head, which reads what `similarity_inputs` computes
backbones        pretrained picture networks; `download` fetches them, `dinov2` runs the default
tagger           ImageNet classes for pictures
devices          the choice of a CPU or GPU, and batches on it
state_dicts      weights and optimiser state in safetensors files
randomness       random draws that leave the calling program's own as they were
code_digest      digests of classes, so that caches notice when one is edited
"""
