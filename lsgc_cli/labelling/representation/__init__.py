"""What is learnt from the rows before any label is known: features, atoms and their graph."""
