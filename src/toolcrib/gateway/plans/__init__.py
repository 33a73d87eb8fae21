"""Plans: the writes that a paused script is foreseen to make, shown and approved as one."""
