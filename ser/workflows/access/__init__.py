"""Access control: admin sessions, API tokens and class links."""
