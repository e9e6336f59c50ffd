"""What is usual for a count or a share, and what is too far from that to be chance."""
