"""Answering questions from the stored models."""
