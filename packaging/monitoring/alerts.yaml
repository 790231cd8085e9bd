# Prometheus rules for Tailgate. List this file under rule_files. They hold under any job name.
groups:
  - name: tailgate-availability
    rules:
      - alert: TailgateDown
        # A target is known as Tailgate's for a day after it last answered.
        expr: up == 0 and on (job, instance) max_over_time(tailgate_build_info[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Check that it runs, and the scrape's login and TLS settings."
      - alert: TailgateRestarting
        expr: changes(process_start_time_seconds[30m]) > 3 and on (job, instance) tailgate_build_info
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. Read the end of its log, and look for kills for lack of memory."
      - alert: TailgateDrainStuck
        expr: tailgate_stopping == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been draining for 15 minutes. A second SIGTERM ends its queries and stops it."
      - alert: TailgateNotInZooKeeper
        expr: tailgate_zookeeper_registered == 0 and on (job, instance) tailgate_stopping == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Clients cannot find {{ $labels.instance }} in ZooKeeper. Its log says why; check the ensemble and the login."
      - alert: TailgateReloadRefused
        expr: tailgate_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration and may not start with it. Fix what its log names, and send SIGHUP."
      - alert: TailgateEngineDown
        expr: tailgate_engine_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The engine {{ $labels.engine }} takes no session on {{ $labels.instance }}. Run `tailgate engines` for the cause."
      - alert: TailgateWorkerRestarted
        expr: increase(tailgate_worker_restarts_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A worker of {{ $labels.engine }} on {{ $labels.instance }} was replaced ({{ $labels.reason }}). The log and the audit log name the statements that it was running."
      - alert: TailgateBackendDown
        expr: tailgate_backend_up == 0 and tailgate_backend_active == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.backend }} of {{ $labels.engine }} does not answer {{ $labels.instance }}. Restart it, or mask it while it is repaired."

  - name: tailgate-work
    rules:
      - alert: TailgateOperationsFailing
        # Mistakes in SQL count as failures, so it takes a large share and more than a few.
        expr: >-
          sum by (job, engine) (increase(tailgate_ended_operations_total{outcome="failed"}[10m])) > 20
          and sum by (job, engine) (rate(tailgate_ended_operations_total{outcome="failed"}[10m]))
          / sum by (job, engine) (rate(tailgate_ended_operations_total[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the operations on {{ $labels.engine }} fail. See in the audit log whether one user or the backend is the cause."
      - alert: TailgateQueueNearlyFull
        expr: tailgate_queued_operations / (tailgate_queue_capacity > 0) > 0.8
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} will soon refuse statements. Cancel what `tailgate operations` shows to be stuck, or raise limits.queries."
      - alert: TailgateLongQueueWaits
        expr: histogram_quantile(0.9, sum by (job, instance, engine, le) (rate(tailgate_queue_wait_seconds_bucket[10m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Statements for {{ $labels.engine }} wait over 30 s on {{ $labels.instance }}. Raise the limits if the engine has room, or add a replica."
      - alert: TailgateStreamFallingBehind
        expr: tailgate_stream_lag_records > 100000 and deriv(tailgate_stream_lag_records[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A query of {{ $labels.stream }} on {{ $labels.instance }} falls ever further behind. Find its slow client with `tailgate operations`."
      - alert: TailgateMalformedMessages
        expr: rate(tailgate_stream_skipped_messages_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Queries keep skipping messages of {{ $labels.stream }}. Compare what its producers write with the table's format."

  - name: tailgate-views
    rules:
      - alert: TailgateViewFailed
        expr: tailgate_view_state{state="failed"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The materialized view {{ $labels.view }} on {{ $labels.instance }} has stopped, and its rows grow stale. SHOW MATERIALIZED VIEWS gives the cause."
      - alert: TailgateViewRetrying
        expr: tailgate_view_state{state="retrying"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The materialized view {{ $labels.view }} on {{ $labels.instance }} cannot go on. See its last error in SHOW MATERIALIZED VIEWS, and the server's log."
      - alert: TailgateViewFallingBehind
        expr: tailgate_view_lag_records > 100000 and deriv(tailgate_view_lag_records[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The materialized view {{ $labels.view }} on {{ $labels.instance }} falls ever further behind. Simplify its query, or give the engine more cores."

  - name: tailgate-resources
    rules:
      - alert: TailgateResultMemoryFull
        expr: tailgate_result_buffer_bytes / tailgate_result_buffer_limit_bytes > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The result buffers of {{ $labels.instance }} stay full, which slows queries. Close abandoned results, or raise fetch.memory."
      - alert: TailgateSpillNearlyFull
        expr: tailgate_spill_bytes / (tailgate_spill_limit_bytes > 0) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The spill files of {{ $labels.instance }} are near their limit. Cancel the largest results, or raise fetch.disk."
      - alert: TailgateFileDescriptorsLow
        expr: process_open_fds / process_max_fds > 0.8 and on (job, instance) tailgate_build_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is running out of file descriptors. Look for a client that leaks connections, or raise the limit."

  - name: tailgate-security
    rules:
      - alert: TailgateManyRefusedLogins
        expr: sum by (job) (increase(tailgate_logins_total{outcome="refused"}[10m])) > 100
        labels: {severity: warning}
        annotations:
          summary: "Over 100 logins were refused in ten minutes. Find their address in the audit log: it is a stale password, or guessing."
      - alert: TailgateLoginsCannotBeChecked
        expr: rate(tailgate_logins_total{outcome="failed"}[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot check logins. See its log, and whether it reaches the LDAP server or the token issuer."
      - alert: TailgateAuditEventsLost
        expr: increase(tailgate_audit_dropped_events_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is losing audit events for the {{ $labels.sink }} sink. Check its disk or topic, or raise audit.buffer."
