"""Readers for every kind of file that an owner can supply. docs/inputs.md lists them."""

from rejoinder_build.readers.columns import Columns
from rejoinder_build.readers.gathering import read_corpus, read_messages
from rejoinder_build.readers.text.ranking import Group, is_ranking_file, read_groups

__all__ = ["Columns", "Group", "is_ranking_file", "read_corpus", "read_groups", "read_messages"]
