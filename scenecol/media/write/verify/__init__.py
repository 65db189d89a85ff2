"""Find what a copy of a film has lost.

inventory  compares the headers
payloads   compares the packets
"""
