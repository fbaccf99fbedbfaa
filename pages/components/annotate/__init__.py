"""Components of the Annotate page."""
