"""Which array runs a task, where its buffers live, and what moves when."""
