"""Decisions to maps; blobs, textures and words."""
