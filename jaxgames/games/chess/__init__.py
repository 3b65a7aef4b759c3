"""Chess, and Gardner's chess on five files and ranks."""
