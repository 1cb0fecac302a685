"""The functions that users call: each checks its input once, then picks an implementation."""
