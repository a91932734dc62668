"""From the objects handled in a lab video to a written protocol."""
