"""The model behind `LSGCClassifier`: several experts, and the weights that combine them."""
