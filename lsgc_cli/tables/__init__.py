"""A user's file as a typed table, and back. The way in is bytes, cells, column kinds."""
