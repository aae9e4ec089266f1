kind: ray
address: null       # null: a private Ray unless the work is short; local: always; auto or host:port: a cluster
workers: null       # null uses every core
shard_seconds: 5.0
