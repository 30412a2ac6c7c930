"""The stored formats: a release's manifest, its blobs, and the edits that lie over it."""
