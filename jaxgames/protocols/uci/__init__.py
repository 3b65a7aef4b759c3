"""The Universal Chess Interface, on both sides."""
