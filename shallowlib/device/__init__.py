"""Private: what makes training fast and resumable on a device. None of it changes the method."""
