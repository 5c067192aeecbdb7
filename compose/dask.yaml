# Dask runs whatever it is sent, so every party must show a certificate from Dask's own authority.
distributed:
  comm:
    require-encryption: true
    default-scheme: tls
    tls:
      ca-file: /run/secrets/dask-authority.pem
      scheduler: &identity { cert: /run/secrets/dask.pem, key: /run/secrets/dask.key }
      worker: *identity
      client: *identity
  # Its HTTP ports ask for nothing, so they serve no more than this.
  scheduler:
    http:
      routes: [distributed.http.scheduler.prometheus, distributed.http.health]
  worker:
    http:
      routes: [distributed.http.worker.prometheus, distributed.http.health]
