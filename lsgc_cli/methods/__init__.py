"""What a column of a table can be. A method sees rows, and the labels of its trials alone."""
