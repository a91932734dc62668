"""Files in, typed records out, and back: one module a format."""
