"""The page for labelling in a browser: a server, and the files that it serves."""
