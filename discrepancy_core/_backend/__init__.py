"""Devices, hosts, precision, keys, and checks of arguments."""
