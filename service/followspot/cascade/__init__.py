"""Viola and Jones's cascade, with Leung and Gong's warping and feature selection."""
