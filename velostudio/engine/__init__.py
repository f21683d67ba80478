"""Arrays in, arrays out. No Qt and no file formats."""
