"""What stored work depends on: hashes of its code, and the formats of earlier releases."""
