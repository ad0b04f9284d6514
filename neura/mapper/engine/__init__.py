"""The mapper's hot loops, in the subset of Python that `neura.mapper.translate` compiles."""
