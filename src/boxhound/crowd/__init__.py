"""Merge many people's answers into labels better than any one of theirs."""
