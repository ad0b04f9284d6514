"""The commands: arguments in, API called, exit status out."""
