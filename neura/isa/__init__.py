"""The operation table, instructions and the files of a bundle."""
