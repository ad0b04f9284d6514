"""Running many independent jobs, on local cores or on a Dask cluster."""
