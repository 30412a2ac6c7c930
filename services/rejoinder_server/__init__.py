"""The server: releases, blobs and live edits over a store."""
