"""Shows what a build would use, and checks this machine."""
