"""Changes to IR that several passes share."""
