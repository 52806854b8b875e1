# One file for `unabridged serve --config`, Compose and Kubernetes. UNABRIDGED_* variables win over
# it. Keys and the Redis URL belong in the environment. docs/configuration.md lists every setting.

models:
  qa:
    source: deepset/roberta-base-squad2
  sentiment:
    source: distilbert/distilbert-base-uncased-finetuned-sst-2-english
    downscale_delay: 60 # any setting below can be given again for one model
  vectors:
    source: ibm-granite/granite-embedding-small-english-r2

min_replicas: 1 # 0 frees an idle model's hardware, and its next request waits for a start
max_replicas: 2
target_slices: 2
upscale_delay: 5
downscale_delay: 120
max_queue: 64

# These two must fit into Redis' maxmemory: the first once, the second for each tenant.
memory_budget: 1GiB
max_tenant_size: 2GiB
