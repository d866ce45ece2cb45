"""Jobs on a Ray cluster. Only a process that was asked for Ray imports this."""
