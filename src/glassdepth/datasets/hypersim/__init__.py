"""Hypersim (Roberts et al. 2021, CC BY-SA 3.0): fetching it and preparing its frames."""
