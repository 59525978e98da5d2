"""Each section of the page, from the evidence. One that does not apply to the model gives None."""
