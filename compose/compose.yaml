# Two regions with standbys, on one machine. sherpa.toml describes them; see docs/deploying.md.
name: sherpa

x-service: &service
  init: true
  restart: unless-stopped

x-checked: &checked { interval: 30s, timeout: 10s, start_period: 2m, start_interval: 5s }

x-image: &image
  <<: *service
  image: sherpa-store:local
  pull_policy: never
  cap_drop: [ALL]

# Each waits for whatever it needs, so they can start in any order.
x-sherpa: &sherpa
  <<: *image
  configs: [sherpa.toml, kafka.toml]
  secrets: [cluster.secret, authority.pem, sherpa.pem, sherpa.key]
  stop_grace_period: 30s
  healthcheck:
    <<: *checked
    test: [CMD, sherpa, deployment, health, --config, /sherpa.toml]

x-etcd: &etcd
  <<: *service
  image: quay.io/coreos/etcd:v3.5.21
  secrets: [authority.pem, etcd.pem, etcd.key]
  environment:
    ETCD_DATA_DIR: /var/lib/etcd
    ETCD_INITIAL_CLUSTER: etcd-1=https://etcd-1:2380,etcd-2=https://etcd-2:2380,etcd-3=https://etcd-3:2380
    ETCD_LISTEN_CLIENT_URLS: https://0.0.0.0:2379
    ETCD_LISTEN_PEER_URLS: https://0.0.0.0:2380
    ETCD_LISTEN_METRICS_URLS: http://0.0.0.0:2381
    ETCD_AUTO_COMPACTION_RETENTION: 1h # or its history grows until it refuses writes
    ETCD_CLIENT_CERT_AUTH: "true"
    ETCD_TRUSTED_CA_FILE: /run/secrets/authority.pem
    ETCD_CERT_FILE: /run/secrets/etcd.pem
    ETCD_KEY_FILE: /run/secrets/etcd.key
    ETCD_PEER_CLIENT_CERT_AUTH: "true"
    ETCD_PEER_TRUSTED_CA_FILE: /run/secrets/authority.pem
    ETCD_PEER_CERT_FILE: /run/secrets/etcd.pem
    ETCD_PEER_KEY_FILE: /run/secrets/etcd.key
  healthcheck:
    <<: *checked
    test:
      - CMD
      - etcdctl
      - --endpoints=https://localhost:2379
      - --cacert=/run/secrets/authority.pem
      - --cert=/run/secrets/etcd.pem
      - --key=/run/secrets/etcd.key
      - endpoint
      - health

x-dask-settings: &dask-settings
  DASK_CONFIG: /dask.yaml
  SHERPA_CA_FILE: /run/secrets/authority.pem

# Jobs run here, so it has neither the cluster's secret nor Sherpa's key.
x-dask: &dask
  <<: *image
  configs: [dask.yaml]
  secrets: [authority.pem, dask-authority.pem, dask.pem, dask.key]
  environment: *dask-settings
  healthcheck:
    <<: *checked
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8787/health')"]

services:
  # For commands: docker compose run --rm shell sherpa status
  shell:
    <<: *image
    profiles: [tools]
    restart: "no"
    build: { context: .., dockerfile: compose/Dockerfile }
    command: bash
    configs: [dask.yaml]
    secrets: [authority.pem, dask-authority.pem, dask.pem, dask.key]
    environment:
      <<: *dask-settings
      SHERPA_URL: https://east-router:4080,https://east-1a:4080,https://east-1b:4080
      SHERPA_TOKEN: ${SHERPA_TOKEN:-}

  # East
  east-controller-a:
    <<: *sherpa
    command: sherpa serve controller --config /sherpa.toml
    environment: { SHERPA_NAME: east-controller-a }
  east-controller-b:
    <<: *sherpa
    command: sherpa serve controller --config /sherpa.toml
    environment: { SHERPA_NAME: east-controller-b }
  east-1a:
    <<: *sherpa
    command: sherpa serve unit --config /sherpa.toml
    environment: { SHERPA_NAME: east-1a }
    volumes: [east-1a:/var/lib/sherpa]
  east-1b:
    <<: *sherpa
    command: sherpa serve unit --config /sherpa.toml
    environment: { SHERPA_NAME: east-1b }
    volumes: [east-1b:/var/lib/sherpa]
  east-2a:
    <<: *sherpa
    command: sherpa serve unit --config /sherpa.toml
    environment: { SHERPA_NAME: east-2a }
    volumes: [east-2a:/var/lib/sherpa]
  east-2b:
    <<: *sherpa
    command: sherpa serve unit --config /sherpa.toml
    environment: { SHERPA_NAME: east-2b }
    volumes: [east-2b:/var/lib/sherpa]
  east-router:
    <<: *sherpa
    command: sherpa serve router --config /sherpa.toml
    environment: { SHERPA_NAME: east-router }
    ports: ["127.0.0.1:4080:4080"]
  east-replicator-a:
    <<: *sherpa
    command: sherpa serve replicator --config /sherpa.toml
    environment: { SHERPA_NAME: east-replicator-a }
    volumes: [east-replicator-a:/var/lib/sherpa]
  east-replicator-b:
    <<: *sherpa
    command: sherpa serve replicator --config /sherpa.toml
    environment: { SHERPA_NAME: east-replicator-b }
    volumes: [east-replicator-b:/var/lib/sherpa]
  east-archiver-a:
    <<: *sherpa
    command: sherpa serve archiver --config /sherpa.toml
    environment: { SHERPA_NAME: east-archiver-a }
  east-archiver-b:
    <<: *sherpa
    command: sherpa serve archiver --config /sherpa.toml
    environment: { SHERPA_NAME: east-archiver-b }
  east-notifier-a:
    <<: *sherpa
    command: sherpa serve notifier --config /sherpa.toml
    environment: { SHERPA_NAME: east-notifier-a }
  east-notifier-b:
    <<: *sherpa
    command: sherpa serve notifier --config /sherpa.toml
    environment: { SHERPA_NAME: east-notifier-b }
  east-yak:
    <<: *sherpa
    command: sherpa serve yak --config /sherpa.toml
    environment: { SHERPA_NAME: east-yak }

  # West
  west-controller-a:
    <<: *sherpa
    command: sherpa serve controller --config /sherpa.toml
    environment: { SHERPA_NAME: west-controller-a }
  west-controller-b:
    <<: *sherpa
    command: sherpa serve controller --config /sherpa.toml
    environment: { SHERPA_NAME: west-controller-b }
  west-1a:
    <<: *sherpa
    command: sherpa serve unit --config /sherpa.toml
    environment: { SHERPA_NAME: west-1a }
    volumes: [west-1a:/var/lib/sherpa]
  west-1b:
    <<: *sherpa
    command: sherpa serve unit --config /sherpa.toml
    environment: { SHERPA_NAME: west-1b }
    volumes: [west-1b:/var/lib/sherpa]
  west-router:
    <<: *sherpa
    command: sherpa serve router --config /sherpa.toml
    environment: { SHERPA_NAME: west-router }
    ports: ["127.0.0.1:4081:4080"]
  west-replicator-a:
    <<: *sherpa
    command: sherpa serve replicator --config /sherpa.toml
    environment: { SHERPA_NAME: west-replicator-a }
    volumes: [west-replicator-a:/var/lib/sherpa]
  west-replicator-b:
    <<: *sherpa
    command: sherpa serve replicator --config /sherpa.toml
    environment: { SHERPA_NAME: west-replicator-b }
    volumes: [west-replicator-b:/var/lib/sherpa]
  west-archiver:
    <<: *sherpa
    command: sherpa serve archiver --config /sherpa.toml
    environment: { SHERPA_NAME: west-archiver }
  west-yak:
    <<: *sherpa
    command: sherpa serve yak --config /sherpa.toml
    environment: { SHERPA_NAME: west-yak }

  # The DFS
  namenode-a:
    <<: *sherpa
    command: sherpa serve namenode --config /sherpa.toml
    environment: { SHERPA_NAME: namenode-a }
    volumes: [namenode-a:/var/lib/sherpa]
  namenode-b:
    <<: *sherpa
    command: sherpa serve namenode --config /sherpa.toml
    environment: { SHERPA_NAME: namenode-b }
    volumes: [namenode-b:/var/lib/sherpa]
  datanode-1:
    <<: *sherpa
    command: sherpa serve datanode --config /sherpa.toml
    environment: { SHERPA_NAME: datanode-1 }
    volumes: [datanode-1:/var/lib/sherpa]
  datanode-2:
    <<: *sherpa
    command: sherpa serve datanode --config /sherpa.toml
    environment: { SHERPA_NAME: datanode-2 }
    volumes: [datanode-2:/var/lib/sherpa]
  datanode-3:
    <<: *sherpa
    command: sherpa serve datanode --config /sherpa.toml
    environment: { SHERPA_NAME: datanode-3 }
    volumes: [datanode-3:/var/lib/sherpa]

  # What Sherpa works with
  etcd-1:
    <<: *etcd
    command: >-
      etcd --name etcd-1 --advertise-client-urls https://etcd-1:2379
      --initial-advertise-peer-urls https://etcd-1:2380
    volumes: [etcd-1:/var/lib/etcd]
  etcd-2:
    <<: *etcd
    command: >-
      etcd --name etcd-2 --advertise-client-urls https://etcd-2:2379
      --initial-advertise-peer-urls https://etcd-2:2380
    volumes: [etcd-2:/var/lib/etcd]
  etcd-3:
    <<: *etcd
    command: >-
      etcd --name etcd-3 --advertise-client-urls https://etcd-3:2379
      --initial-advertise-peer-urls https://etcd-3:2380
    volumes: [etcd-3:/var/lib/etcd]
  kafka:
    <<: *service
    image: apache/kafka:4.4.0
    command:
      - bash
      - -ec
      - |
        PATH=$$PATH:/opt/kafka/bin
        kafka-storage.sh format --ignore-formatted --cluster-id sherpa-compose-kafka-1 -c /kafka.properties
        exec kafka-server-start.sh /kafka.properties
    configs: [kafka.properties]
    secrets: [authority.pem, kafka.keystore]
    volumes: [kafka:/var/lib/kafka/data]
    healthcheck:
      <<: *checked
      test: [CMD, bash, -c, ": < /dev/tcp/kafka/9093"]
  dask-scheduler:
    <<: *dask
    command: dask scheduler --protocol tls --port 8786 --no-dashboard --dashboard-address 0.0.0.0:8787
  dask-worker:
    <<: *dask
    command: dask worker tls://dask-scheduler:8786 --no-dashboard --dashboard-address 0.0.0.0:8787
  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    entrypoint: [prometheus]
    command: --config.file=/prometheus.yml --storage.tsdb.path=/prometheus
    configs: [prometheus.yml]
    volumes: [prometheus:/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *checked
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

configs:
  sherpa.toml: { file: sherpa.toml }
  kafka.toml: { file: kafka.toml }
  kafka.properties: { file: kafka.properties }
  dask.yaml: { file: dask.yaml }
  prometheus.yml: { file: prometheus.yml }

# ./make-secrets makes these.
secrets:
  cluster.secret: { file: secrets/cluster.secret }
  authority.pem: { file: secrets/authority.pem }
  sherpa.pem: { file: secrets/sherpa.pem }
  sherpa.key: { file: secrets/sherpa.key }
  etcd.pem: { file: secrets/etcd.pem }
  etcd.key: { file: secrets/etcd.key }
  kafka.keystore: { file: secrets/kafka.keystore }
  dask-authority.pem: { file: secrets/dask-authority.pem }
  dask.pem: { file: secrets/dask.pem }
  dask.key: { file: secrets/dask.key }

volumes:
  east-1a:
  east-1b:
  east-2a:
  east-2b:
  east-replicator-a:
  east-replicator-b:
  west-1a:
  west-1b:
  west-replicator-a:
  west-replicator-b:
  namenode-a:
  namenode-b:
  datanode-1:
  datanode-2:
  datanode-3:
  etcd-1:
  etcd-2:
  etcd-3:
  kafka:
  prometheus:
