"""Stored models, and those that come with the package."""
