"""Models that ground recipes in pictures: retrieve, ground and link."""
