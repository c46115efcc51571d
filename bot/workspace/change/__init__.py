"""The one rule for what is in the change, for clean trees and in place. docs/security.md has it as a table."""
