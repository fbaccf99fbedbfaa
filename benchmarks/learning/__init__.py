"""The parts of the retraining benchmark."""
