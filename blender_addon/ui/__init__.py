"""What the artist sees: panels, the region tool, handles and the overlay."""
