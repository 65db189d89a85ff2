"""All of PyAV: opening, timing, decoding and copying films."""
