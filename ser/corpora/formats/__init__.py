"""One reader for each file format. A reader returns tiers or sheets, and assigns them no meaning."""
