"""The network that mends a depth camera's map. It serves every depth model, since it takes only their outputs."""
