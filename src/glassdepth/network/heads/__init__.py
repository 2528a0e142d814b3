"""Outputs beside depth, a file each.

A file's `Head(channels, **settings)` takes the neck's features and the output's size, and returns maps under the names
of their fields in `spec.Outputs`. It casts to float32 before its last layer.
"""
