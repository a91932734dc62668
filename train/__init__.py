"""Commands that fit agents."""
