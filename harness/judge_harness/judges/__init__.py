"""Prompted, code and simulated judges, behind one interface."""
