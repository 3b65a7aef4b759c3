"""Tables that hold a value for each position, on the device."""
