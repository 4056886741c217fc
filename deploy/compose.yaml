# A whole fleet on one machine. Temporal has no authentication here, so its ports are bound to loopback,
# and anything in these containers, an agent included, can reach it. For a team, use a cluster with TLS and API keys.
#
#   POSTGRES_PASSWORD=… REPOSITORIES='https://git.example.com/team/*' ANTHROPIC_API_KEY=… docker compose up --build
name: dualring
services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: [database:/var/lib/postgresql/data]
    networks: [database]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, temporal], interval: 2s, retries: 30}
    restart: unless-stopped

  temporal:
    build: {context: .., dockerfile: deploy/Dockerfile, target: temporal}
    environment:
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD}
      BIND_ON_IP: 0.0.0.0
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1
    ports: [127.0.0.1:7233:7233]
    networks: [default, database]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck: {test: [CMD, curl, -fs, http://127.0.0.1:7243/api/v1/namespaces/default], interval: 2s, retries: 60}
    restart: unless-stopped

  ui:
    image: temporalio/ui:2.55.0
    environment: {TEMPORAL_ADDRESS: "temporal:7233"}
    ports: [127.0.0.1:8080:8080]
    depends_on: {temporal: {condition: service_healthy}}
    restart: unless-stopped

  worker:
    build: {context: .., dockerfile: deploy/Dockerfile, target: worker}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      DUALRING_FLEET_REPOSITORIES: ${REPOSITORIES:?list the repositories that workers may take}
      ANTHROPIC_API_KEY:
      GIT_CONFIG_COUNT: 1
      GIT_CONFIG_KEY_0: credential.helper
      GIT_CONFIG_VALUE_0: store
    # One line for each git server, as git-credential-store reads it. User 1000 must be able to read it.
    secrets: [{source: git, target: /home/node/.git-credentials}]
    deploy: {replicas: 2}
    init: true
    stop_grace_period: 61m
    depends_on: {temporal: {condition: service_healthy}}
    restart: unless-stopped

secrets:
  git: {file: "${GIT_CREDENTIALS:-~/.git-credentials}"}
networks:
  database: {internal: true}
volumes:
  database:
