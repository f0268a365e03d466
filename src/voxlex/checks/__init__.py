"""Does a result hold? Checks of the imaging, of size and of scaling, and the verdict that follows."""
