"""What every command runs on: its output folder, the cache, and threads or a cluster."""
