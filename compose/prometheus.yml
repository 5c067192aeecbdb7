# Sherpa's own processes have no /metrics yet, so they are not here.
global:
  scrape_interval: 15s
scrape_configs:
  - job_name: etcd
    static_configs:
      - targets: ["etcd-1:2381", "etcd-2:2381", "etcd-3:2381"]
  - job_name: dask
    static_configs:
      - targets: ["dask-scheduler:8787", "dask-worker:8787"]
