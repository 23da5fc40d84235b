"""Set-up, images, the sandbox, the demo and the test runner. See docs/development.md."""
