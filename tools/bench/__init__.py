"""Benchmarks that treat an operator as a black box. docs/performance.md has the method."""
