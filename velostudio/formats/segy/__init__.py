"""SEG-Y, read through a memory map and written in blocks."""
