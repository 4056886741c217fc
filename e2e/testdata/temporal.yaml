log: {stdout: true, level: error}
persistence:
  defaultStore: main
  visibilityStore: visibility
  numHistoryShards: 4
  datastores:
    main:
      sql: {pluginName: postgres12, databaseName: temporal, connectAddr: "127.0.0.1:${DATABASE}", connectProtocol: tcp, user: test, maxConns: 8}
    visibility:
      sql: {pluginName: postgres12, databaseName: visibility, connectAddr: "127.0.0.1:${DATABASE}", connectProtocol: tcp, user: test, maxConns: 2}
global:
  membership: {broadcastAddress: 127.0.0.1}
services:
  frontend: {rpc: {grpcPort: ${FRONTEND}, membershipPort: ${A}, bindOnIP: 127.0.0.1}}
  matching: {rpc: {grpcPort: ${B}, membershipPort: ${C}, bindOnIP: 127.0.0.1}}
  history: {rpc: {grpcPort: ${D}, membershipPort: ${E}, bindOnIP: 127.0.0.1}}
  worker: {rpc: {grpcPort: ${F}, membershipPort: ${G}, bindOnIP: 127.0.0.1}}
clusterMetadata:
  failoverVersionIncrement: 10
  masterClusterName: active
  currentClusterName: active
  clusterInformation:
    active: {enabled: true, initialFailoverVersion: 1, rpcAddress: "127.0.0.1:${FRONTEND}"}
dcRedirectionPolicy: {policy: noop}
