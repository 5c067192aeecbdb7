"""Shipping writes between regions, and comparing, adding and evicting them."""
