"""HTML, as a file or inside another."""
