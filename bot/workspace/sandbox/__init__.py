"""The Action's confinement: users, a firewall and a proxy. docs/security.md says what they promise."""
