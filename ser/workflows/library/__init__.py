"""Stored clips: importing, finding, editing and deleting them."""
