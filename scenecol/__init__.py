"""Story scenes and chapters for any film."""
