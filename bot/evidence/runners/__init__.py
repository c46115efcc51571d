"""Results per test, from whichever test runners a command starts. `docs/test-runners.md` says how, for each."""
