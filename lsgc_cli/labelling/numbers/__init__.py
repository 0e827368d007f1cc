"""The model behind `LSGCRegressor`: Gaussian processes and extra trees, averaged."""
