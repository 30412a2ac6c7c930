"""The stored formats: a release's manifest, its blobs, and the edits that lie over it.

A blob is a file that is named by its SHA-256, and so never changes. Nothing is pickled.
"""
