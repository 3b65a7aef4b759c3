"""Game records, as other programs read and write them."""
