"""Code and data for arrays with memories of their own: boxes, transfers and pipelines of tiles."""
