"""Figures. Each draws a frame and computes nothing."""
