"""`--target firmware`: a bundle as a bitstream and a C program for the host."""
