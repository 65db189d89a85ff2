"""Read and write films. All use of PyAV is here.

find           lists the films in folders
container      opens a film, and chooses its tracks
packets        lists its picture packets, which `digests` can hash on the way
timestamps     numbers and times its frames
damage         finds what is missing
film           holds all of that, which is known without decoding

packet_reader  fetches packets again
decode         turns packets into frames
pictures       turns frames into images, whose edges and sharpness `quality` measures
reel           keeps the thumbnails and stills of one pass
keyframes      picks each shot's stills
sound, mel     decode the sound, and compute its spectrogram
chapters       reads the chapters that a film holds

structure/     parses Matroska and MP4, where FFmpeg reports too little
write/         makes films with chapters, and clips
"""
