"""Files and data frames in, files out. Nothing here decides what a column means."""
