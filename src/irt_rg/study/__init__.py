"""Replication studies: generate, fit and summarise, many times over."""
