"""Which settings should PUCT's self-play have by default?"""
