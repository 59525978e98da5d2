"""Running chains until they meet their targets, whichever engine made them."""
