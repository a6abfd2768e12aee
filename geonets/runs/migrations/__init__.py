"""Migrations of what earlier releases stored. Each runs at load, and no other code of `runs` tests a version."""
