"""Outputs beside disparity, a file each.

A file's `Head(sizes, **settings)` takes the trunk's `Merged` record and the outputs so far, and returns more under the
names of their fields in `spec.Outputs`. It casts to float32 before its last layer.
"""
