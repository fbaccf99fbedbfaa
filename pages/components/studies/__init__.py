"""The parts of the Studies and Listen pages."""
