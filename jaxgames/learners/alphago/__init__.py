"""AlphaGo's training (Silver et al., Nature 529, 2016): a file for each stage, and their order."""
