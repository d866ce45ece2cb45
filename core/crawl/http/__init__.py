"""The one guarded, paced way to the network."""
