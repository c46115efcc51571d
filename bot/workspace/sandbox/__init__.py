"""The parts of the isolated workspace. docs/security.md says what they promise."""
