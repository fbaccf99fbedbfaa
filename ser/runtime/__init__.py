"""Runtime infrastructure: settings, parallelism, the cluster, background processes, the job queue and quotas."""
