# Weights for neura-explore --hardware-cost. A part that is left out keeps its default weight.
format_version: 1
register: 0.5
link_length: 1
fdiv: 30
