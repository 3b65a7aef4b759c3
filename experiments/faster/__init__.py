"""How much sooner the preset nogo-quick learns than the recipe that it builds on."""
