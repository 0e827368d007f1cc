"""The experimental protocols: data and methods in, scores out."""
