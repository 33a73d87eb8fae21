"""Reading a tool's definition: the words of its names, and the fields of its schemas."""
