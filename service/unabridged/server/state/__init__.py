"""What the ingress and the replicas share: records in the store, and the work between them."""
