"""Samples on the host, batches on a device, their scaling, results and files."""
