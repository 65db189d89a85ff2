"""Read and write films. All use of PyAV is here.

Reading, in the order in which it happens:

- `find` lists the films in folders, and `container` opens one.
- `packets` lists its picture packets, `digests` hashes them, `timestamps` numbers and times their
  frames, and `damage` finds what is missing. `film` holds all of that.
- `packet_reader` fetches packets again, `decode` turns them into frames, and `pictures` turns
  frames into images.
- `reel` keeps the thumbnails and stills of one pass, and `keyframes` picks each shot's stills.
- `sound` decodes the sound into a spectrogram, which `mel` computes.
- `chapters` reads the chapters that a film holds.

`quality` measures edges and sharpness. `structure` parses Matroska and MP4 where FFmpeg reports
too little. `write` makes films with chapters, and clips.
"""
