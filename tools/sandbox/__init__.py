"""Throw-away Kubernetes clusters on one machine, for the demo and the tests."""
