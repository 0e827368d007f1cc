"""One person's labelling of one table, apart from any terminal or browser."""
