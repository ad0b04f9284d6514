"""The C front end. `reader.read_c` is its one entrance."""
