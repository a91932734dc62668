"""Recipe flow graphs, the pictures of their actions and the boxes linked to their nodes."""
