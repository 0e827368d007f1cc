"""The kinds of column: how each is recognised, parsed, encoded and shown."""
