"""What is known about a change, and what follows from it. Nothing here does any I/O."""
