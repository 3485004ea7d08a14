groups:
  - name: rota
    rules:
      - alert: RotaDown
        expr: up{job="rota"} == 0 or absent(up{job="rota"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Rota's metrics cannot be read, so no other alert can fire.
          action: >-
            Request /readyz. With no answer, start the API. With a 503, the answer says what is
            wrong with Postgres. With a 200, check that the scrape sends ROTA_METRICS_TOKEN.

      - alert: RotaRedisDown
        expr: rota_redis_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Redis does not answer. Runs are accepted, but no turn starts.
          action: Start Redis at REDIS_URL. An empty one will do, and the work then resumes.

      - alert: RotaNoWorkers
        expr: rota_nodes{status="online"} == 0 and on (job) rota_redis_up == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is online.
          action: >-
            Start `rota worker`. If one is running, its log says whether it has lost Postgres or
            Redis. Queued turns are kept.

      - alert: RotaWorkerSuspect
        expr: rota_nodes{status="suspect"} > 0 and on (job) rota_redis_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workers have not been taking turns for five minutes."
          action: >-
            Find them with `rota nodes`. Check their machines' CPU and their link to Redis, and
            restart them. Their turns move to other workers.

      - alert: RotaTurnStuckInQueue
        expr: rota_oldest_queued_turn_seconds > 120
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A turn has waited {{ $value | humanizeDuration }} for a worker.
          action: >-
            Look at `rota nodes`. If the workers are full, add one. If not, a member is placed on a
            machine or label that no worker has: start a worker there, or change its `machine`.

      - alert: RotaQueueSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(rota_queue_wait_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One turn in twenty waits over {{ $value | humanizeDuration }} to start.
          action: >-
            Add worker processes if the workers' cores are busy. If they are not, look at Postgres's
            CPU and commit latency. docs/operations/sizing.md gives the figures to expect.

      - alert: RotaWorkersNearlyFull
        expr: sum(rota_turns_open{state="running"}) / sum(rota_node_capacity > 0) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The workers hold {{ $value | humanizePercentage }} of the turns that they can.
          action: Add a worker, or raise ROTA_CONCURRENCY where a worker has CPU and memory to spare.

      - alert: RotaModelRefusesSetup
        expr: sum by (model) (increase(rota_model_calls_total{outcome="setup"}[10m])) > 0
          or sum by (model) (
            rota_model_calls_total{outcome="setup"}
            unless rota_model_calls_total{outcome="setup"} offset 10m
            and on (job, instance) up offset 10m == 1)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.model }} refuses the key, has no credit, or does not exist."
          action: >-
            Run `rota doctor` with a worker's settings, put right what it names, and restart the
            workers. Retries do not help, so start the failed runs again.

      - alert: RotaModelFailing
        expr: >-
          sum by (model) (rate(rota_model_calls_total{outcome!~"ok|stopped"}[10m]))
          / sum by (model) (rate(rota_model_calls_total[10m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.model }} fail."
          action: >-
            See the outcomes on the dashboard. For rate_limited, set the provider's `max_calls`.
            For the others, check the provider's status, and give the members `fallbacks`.

      - alert: RotaRunsFailing
        expr: >-
          sum(increase(rota_runs_total{status="failed"}[30m]))
          / sum(increase(rota_runs_total[30m])) > 0.2
          and sum(increase(rota_runs_total{status="failed"}[30m])) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of recent runs have failed."
          action: List them with `rota runs --status failed`. `rota show RUN` gives the cause.

      - alert: RotaDecisionWaiting
        expr: rota_oldest_decision_seconds > 4 * 3600
        labels: {severity: warning}
        annotations:
          summary: A team has waited {{ $value | humanizeDuration }} for a person.
          action: Answer it in `rota inbox`, or stop the run with `rota cancel`.

      - alert: RotaBudgetNearlySpent
        expr: rota_budget_used_ratio > 0.8
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ or $labels.team $labels.space }} has spent {{ $value | humanizePercentage }} of its
            cap for the {{ $labels.period }}.
          action: >-
            Its runs will wait at the cap. If the spend is as you intend, raise the cap: a space's
            with `rota budget`, a team's in its file.

      - alert: RotaSpendHigh
        # Set this to what an hour should never cost.
        expr: sum(increase(rota_spend_usd_total[1h])) > 50
        labels: {severity: warning}
        annotations:
          summary: Model calls cost ${{ $value | printf "%.2f" }} in the last hour.
          action: >-
            Find the team on the dashboard. Stop its runs with `rota cancel --team`, and set a daily
            cap with `rota budget`.

      - alert: RotaApiErrors
        expr: >-
          sum(rate(rota_http_requests_total{status=~"5.."}[5m]))
          / sum(rate(rota_http_requests_total[5m])) > 0.02
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of API requests fail."
          action: >-
            A 503 means that Postgres is down or slow: check its load and connections. A 500 is a
            fault in Rota: the API's log has the traceback, under "request failed".
