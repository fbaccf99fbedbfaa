"""Pretrained speech encoders behind one interface, and their download."""
