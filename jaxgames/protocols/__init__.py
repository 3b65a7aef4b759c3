"""The protocols by which we talk to other programs, as their engine or as their controller."""
