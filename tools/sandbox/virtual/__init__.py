"""Nodes that are virtual machines, with a boot loader, a kernel and a disk of their own."""
