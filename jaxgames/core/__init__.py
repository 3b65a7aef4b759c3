"""What every game is made of: `Rules`, `Position`, bitboards and random draws."""
