"""The model behind `LSGCTagger`: kernel ridge regression for all tags at once."""
