"""Where the work is done: threads or a Dask cluster, within the limits of the job."""
