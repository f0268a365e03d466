"""From samples to stored bags, whole or in tiles."""
