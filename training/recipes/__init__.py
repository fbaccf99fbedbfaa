"""The training recipe of each pretrained head. The benchmarks evaluate these functions on held-out folds."""
