"""Named datasets, generated ones, and readers for users' files."""
