"""Components of the Analyze page, for one recording or a batch."""
