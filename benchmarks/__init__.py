"""lsgc beside its peers. Run ``python -m benchmarks`` in a checkout, on an idle machine."""
