"""What an input lists, before any image is opened: a sheet or a folder becomes rows."""
