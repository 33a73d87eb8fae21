"""The files that local servers reach: where they may write, what is out of their reach, and saving what they change."""
