"""The tasks, each composed of a splitter, methods and metrics, and the tables they fill."""
