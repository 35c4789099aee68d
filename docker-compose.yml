# A whole cluster on one machine: three etcd, two coordinators, four agents with
# a simulated GPU each, one job, and its four workers.
#
#   docker compose up --build --detach
#   docker compose logs --follow worker1 worker2 worker3 worker4
#   docker compose exec coordd1 coordctl nodes
#   docker compose down --volumes
#
# To run the job again, `docker compose exec coordd1 coordctl delete demo`, and `up` once more.
#
# To see it recover, make the first generation last, and take a worker away:
#
#   DEMO_SECONDS=600 docker compose up --build --detach
#   docker kill rankcoord-worker2-1
#   docker start rankcoord-worker2-1    # Docker takes a kill by hand for a stop
#
# No port is published. The host can still reach a container's address, so etcd
# takes only clients with the certificate that the first start makes.
name: rankcoord

x-etcd: &etcd
  image: quay.io/coreos/etcd:v3.5.21
  restart: unless-stopped
  depends_on:
    credentials: {condition: service_completed_successfully}
  environment:
    ETCD_DATA_DIR: /var/lib/etcd
    ETCD_INITIAL_CLUSTER: etcd1=https://etcd1:2380,etcd2=https://etcd2:2380,etcd3=https://etcd3:2380
    ETCD_AUTO_COMPACTION_RETENTION: 1h # rankcoord never compacts an etcd that is not its own
    ETCD_LISTEN_CLIENT_URLS: https://0.0.0.0:2379
    ETCD_CLIENT_CERT_AUTH: "true"
    ETCD_TRUSTED_CA_FILE: &certificate /etc/rankcoord/etcd.crt
    ETCD_CERT_FILE: *certificate
    ETCD_KEY_FILE: &key /etc/rankcoord/etcd.key
    ETCD_LISTEN_PEER_URLS: https://0.0.0.0:2380
    ETCD_PEER_CLIENT_CERT_AUTH: "true"
    ETCD_PEER_TRUSTED_CA_FILE: *certificate
    ETCD_PEER_CERT_FILE: *certificate
    ETCD_PEER_KEY_FILE: *key
    ETCDCTL_ENDPOINTS: https://localhost:2379
    ETCDCTL_CACERT: *certificate
    ETCDCTL_CERT: *certificate
    ETCDCTL_KEY: *key
    NO_PROXY: "*"
  healthcheck: &healthcheck
    test: [CMD, etcdctl, endpoint, health]
    interval: 2s
    timeout: 10s
    start_period: 1m

x-rankcoord: &rankcoord
  image: rankcoord:local
  pull_policy: never # the credentials service builds it
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  COORD_COORDINATOR: coordd1,coordd2
  COORD_SECRET_FILE: /etc/rankcoord/secret
  COORD_ETCD_CACERT: *certificate
  COORD_ETCD_CERT: *certificate
  COORD_ETCD_KEY: *key

x-coordd: &coordd
  <<: *rankcoord
  restart: unless-stopped
  command: [coordd, --listen=0.0.0.0, "--etcd=https://etcd1:2379,https://etcd2:2379,https://etcd3:2379"]
  environment: *settings
  volumes: [&credentials "credentials:/etc/rankcoord:ro"]
  depends_on:
    etcd1: &healthy {condition: service_healthy}
    etcd2: *healthy
    etcd3: *healthy
  healthcheck:
    <<: *healthcheck
    test: [CMD, coordctl, jobs, --coordinator=localhost]

x-agent: &agent
  <<: *rankcoord
  restart: unless-stopped
  command: [coord-agent, --data-dir=/var/lib/rankcoord, --socket=/run/rankcoord/agent.sock]
  environment:
    <<: *settings
    COORD_SIMULATE: gpu=1
  depends_on: {coordd1: *healthy, coordd2: *healthy}
  healthcheck:
    <<: *healthcheck
    test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://localhost:7480/readyz"]

# A worker has no secret, only its agent's socket. It shares that agent's
# network, because MASTER_ADDR is the address of rank 0's agent.
x-worker: &worker
  <<: *rankcoord
  restart: on-failure:3 # a new container joins the job's next generation
  stop_grace_period: 45s # coordctl gives the workers 30 s
  shm_size: 8gb # for NCCL and data loaders, which Docker's 64 MB would crash
  tmpfs: [/tmp]
  environment:
    COORD_AGENT: /run/rankcoord/agent.sock
    DEMO_SECONDS: ${DEMO_SECONDS:-0}
  command:
    - coordctl
    - work
    - --job=demo
    # In place of train.py and its arguments.
    - sh
    - -c
    - |
      echo "generation $$COORD_GENERATION: rank $$RANK of $$WORLD_SIZE on $$(hostname), GPU $$CUDA_VISIBLE_DEVICES," \
        "master $$MASTER_ADDR:$$MASTER_PORT, threads $$OMP_NUM_THREADS"
      [ "$$COORD_GENERATION" -gt 1 ] || sleep "$$DEMO_SECONDS"
  depends_on:
    submit: {condition: service_completed_successfully}

services:
  credentials:
    <<: *rankcoord
    build: .
    pull_policy: build
    command: [sh, /credentials.sh]
    volumes:
      - credentials:/etc/rankcoord
      - ./configs/compose/credentials.sh:/credentials.sh:ro

  etcd1:
    <<: *etcd
    command: [etcd, --name=etcd1, "--advertise-client-urls=https://etcd1:2379", "--initial-advertise-peer-urls=https://etcd1:2380"]
    volumes: [*credentials, "etcd1:/var/lib/etcd"]
  etcd2:
    <<: *etcd
    command: [etcd, --name=etcd2, "--advertise-client-urls=https://etcd2:2379", "--initial-advertise-peer-urls=https://etcd2:2380"]
    volumes: [*credentials, "etcd2:/var/lib/etcd"]
  etcd3:
    <<: *etcd
    command: [etcd, --name=etcd3, "--advertise-client-urls=https://etcd3:2379", "--initial-advertise-peer-urls=https://etcd3:2380"]
    volumes: [*credentials, "etcd3:/var/lib/etcd"]

  coordd1: *coordd
  coordd2: *coordd

  agent1:
    <<: *agent
    hostname: node1
    volumes: [*credentials, "state1:/var/lib/rankcoord", "socket1:/run/rankcoord"]
  agent2:
    <<: *agent
    hostname: node2
    volumes: [*credentials, "state2:/var/lib/rankcoord", "socket2:/run/rankcoord"]
  agent3:
    <<: *agent
    hostname: node3
    volumes: [*credentials, "state3:/var/lib/rankcoord", "socket3:/run/rankcoord"]
  agent4:
    <<: *agent
    hostname: node4
    volumes: [*credentials, "state4:/var/lib/rankcoord", "socket4:/run/rankcoord"]

  submit:
    <<: *rankcoord
    command: [coordctl, submit, /job.yaml, --wait]
    environment: *settings
    volumes: [*credentials, "./configs/compose/job.yaml:/job.yaml:ro"]
    depends_on: {agent1: *healthy, agent2: *healthy, agent3: *healthy, agent4: *healthy}

  worker1:
    <<: *worker
    network_mode: service:agent1
    volumes: ["socket1:/run/rankcoord:ro"]
  worker2:
    <<: *worker
    network_mode: service:agent2
    volumes: ["socket2:/run/rankcoord:ro"]
  worker3:
    <<: *worker
    network_mode: service:agent3
    volumes: ["socket3:/run/rankcoord:ro"]
  worker4:
    <<: *worker
    network_mode: service:agent4
    volumes: ["socket4:/run/rankcoord:ro"]

volumes:
  credentials:
  etcd1:
  etcd2:
  etcd3:
  state1:
  state2:
  state3:
  state4:
  socket1:
  socket2:
  socket3:
  socket4:
