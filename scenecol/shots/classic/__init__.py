"""The classic shot detectors, which compare thumbnails by fixed rules."""
