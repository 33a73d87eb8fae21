"""One call, from its arguments to its connector and back."""
