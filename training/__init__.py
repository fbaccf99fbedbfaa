"""Training of the pretrained weights: data sets, augmentations and one recipe per head."""
