"""The link to the backend: its process, its jobs, and where it is installed."""
