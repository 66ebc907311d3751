"""The core's own algorithm for each verb, which serves a method that brings none."""
