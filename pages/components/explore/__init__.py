"""The views of the Explore page, one per module, and their shared components."""
