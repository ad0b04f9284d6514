"""IR to the host program and to tile instructions."""
