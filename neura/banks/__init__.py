"""Where local buffers lie in the banks of a scratchpad, and which accesses meet in one."""
