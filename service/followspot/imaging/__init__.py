"""Frames in, patches and rectangle sums out."""
