"""The files of `neura-map`: graphs in JSON and DOT, and mappings in JSON."""
