"""The architecture model, its reader and the shipped specs."""
