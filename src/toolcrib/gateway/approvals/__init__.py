"""What people decide: on the calls that wait, and ahead of time."""
