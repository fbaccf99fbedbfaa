"""Audio decoding and encoding, speech detection and audio effects."""
