server:
  - !channel
    address: unix://@state/web/buildgrid.sock
    insecure-mode: true

# Every action in flight and every worker holds a thread.
thread-pool-size: 4000

connections:
  - !sql-connection &sql
    connection-string: @database
    pool-size: 10
    max-overflow: 40
    pool-timeout: 60
    pool-pre-ping: true
  - !redis-connection &redis
    host: 127.0.0.1
    port: @port
    password: "@password"

storages:
  - !disk-storage &storage
    path: @state/grpc

caches:
  - !redis-action-cache &cache
    storage: *storage
    redis: *redis
    cache-failed-actions: false

schedulers:
  - !sql-scheduler &scheduler
    sql: *sql
    storage: *storage
    action-cache: *cache
    # The actions of a worker that is silent this long go to another.
    bot-session-keepalive-timeout: 30
    session-expiry-timer-interval: 2
    poll-interval: 0.5
    pruner-job-max-age:
      hours: 6
    property-set: !dynamic-property-set
      match-property-keys: [gpu]
    assigners:
      - !priority-age-assigner
        interval: 0.2
        failure-backoff: 0.5

instances:
  - name: ""
    services:
      - !action-cache
        cache: *cache
      - !execution
        scheduler: *scheduler
        operation-stream-keepalive-timeout: 30
      - !cas
        storage: *storage
      - !bytestream
        storage: *storage
