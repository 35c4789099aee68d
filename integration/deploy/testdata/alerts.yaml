# For promtool test rules. Each case lists all that fires, so it also shows that nothing else does.
rule_files: [../../../configs/prometheus-alerts.yaml]
tests:
  - name: a healthy cluster, with a drained node that is off and another with a failed GPU
    interval: 1m
    input_series:
      - &leader {series: 'rankcoord_leader{instance="head1"}', values: 1x60}
      - {series: 'rankcoord_leader{instance="head2"}', values: 0x60}
      - {series: 'rankcoord_store_up{instance="head1"}', values: 1x60}
      - {series: 'rankcoord_coordinators{instance="head1"}', values: 1 2 3x58}
      - {series: 'rankcoord_agent_registered{instance="gpu1"}', values: 1x60}
      - {series: 'rankcoord_http_requests_total{instance="head1",route="a",status="500"}', values: 0x60}
      - {series: 'rankcoord_http_requests_total{instance="head1",route="a",status="503"}', values: 0+1x60}
      - {series: 'rankcoord_nodes{state="lost"}', values: 1x60}
      - {series: 'rankcoord_nodes_undrained{state="lost"}', values: 0x60}
      - {series: 'rankcoord_nodes_undrained{state="ready"}', values: 8x60}
      - {series: 'rankcoord_devices{health="failed"}', values: 1x60}
      - {series: 'rankcoord_devices_undrained{health="failed"}', values: 0x60}
      - {series: 'rankcoord_job_state{job_name="a",state="running"}', values: 1x60}
      - {series: 'rankcoord_job_state{job_name="a",state="failed"}', values: 0x60}
      - {series: 'rankcoord_job_stalled{job_name="a"}', values: 0x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 5m, exp_samples: []}
      - {expr: ALERTS, eval_time: 60m, exp_samples: []}

  - name: no leader, and then no coordinator at all
    interval: 1m
    input_series:
      - {series: 'rankcoord_leader{instance="head1"}', values: 1 0x5 stale}
      - {series: 'rankcoord_store_up{instance="head1"}', values: 1 0x5 stale}
    promql_expr_test:
      - {expr: &firing 'count without (alertstate, severity) (ALERTS{alertstate="firing"})', eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="RankcoordNoLeader"}', value: 1}
          - {labels: '{alertname="RankcoordStoreUnreachable",instance="head1"}', value: 1}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="RankcoordNoLeader"}', value: 1}]}

  - name: one coordinator of three restarts, later dies, and comes back
    interval: 1m
    input_series:
      - *leader
      - {series: 'rankcoord_coordinators{instance="head1"}', values: 3 2 3x7 2x39 3x10}
      - {series: 'rankcoord_coordinators{instance="head3"}', values: 3 stale 3x7 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: []}
      - {expr: *firing, eval_time: 12m, exp_samples: &missing [{labels: '{alertname="RankcoordCoordinatorMissing"}', value: 1}]}
      - {expr: *firing, eval_time: 49m, exp_samples: *missing}
      - {expr: *firing, eval_time: 51m, exp_samples: []}

  - name: a server's first 500, with and without an earlier scrape
    interval: 1m
    input_series:
      - *leader
      - {series: 'rankcoord_http_requests_total{instance="head1",route="a",status="500"}', values: 0x19 1x40}
      - {series: 'rankcoord_http_requests_total{instance="gpu1",route="a",status="500"}', values: _x20 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - expr: *firing
        eval_time: 21m
        exp_samples:
          - {labels: '{alertname="RankcoordInternalErrors",instance="head1"}', value: 1}
          - {labels: '{alertname="RankcoordInternalErrors",instance="gpu1"}', value: 1}
      - {expr: *firing, eval_time: 35m, exp_samples: []}

  - name: nodes and devices that nobody has drained
    interval: 1m
    input_series:
      - *leader
      - {series: 'rankcoord_agent_registered{instance="gpu1"}', values: 0x60}
      - {series: 'rankcoord_nodes_undrained{instance="head1",state="lost"}', values: 2x60}
      - {series: 'rankcoord_nodes_undrained{instance="head2",state="lost"}', values: 2x60}
      - {series: 'rankcoord_devices_undrained{health="failed"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: [&devices {labels: '{alertname="RankcoordDevicesFailed"}', value: 1}]}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - *devices
          - {labels: '{alertname="RankcoordNodesNotReady",state="lost"}', value: 1}
          - {labels: '{alertname="RankcoordAgentUnregistered",instance="gpu1"}', value: 1}
    alert_rule_test:
      - alertname: RankcoordNodesNotReady
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, state: lost}
            exp_annotations: {summary: 2 nodes are lost, description: "`coordctl nodes` names them and says why."}

  - name: jobs that cannot run
    interval: 1m
    input_series:
      - *leader
      - {series: 'rankcoord_job_state{job_name="a",state="failed"}', values: 1x60}
      - {series: 'rankcoord_job_state{job_name="b",state="degraded"}', values: 1x60}
      - {series: 'rankcoord_job_state{job_name="c",state="waiting"}', values: 1x60}
      - {series: 'rankcoord_job_unfetched_ranks{job_name="d"}', values: 3x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: [&failed {labels: '{alertname="RankcoordJobFailed",job_name="a"}', value: 1}]}
      - {expr: *firing, eval_time: 9m, exp_samples: [*failed, &degraded {labels: '{alertname="RankcoordJobDegraded",job_name="b"}', value: 1}]}
      - {expr: *firing, eval_time: 29m, exp_samples: [*failed, *degraded, &unfetched {labels: '{alertname="RankcoordRanksNotFetched",job_name="d"}', value: 1}]}
      - {expr: *firing, eval_time: 30m, exp_samples: [*failed, *degraded, *unfetched, {labels: '{alertname="RankcoordJobWaiting",job_name="c"}', value: 1}]}

  - name: two restarts, and five
    interval: 1m
    input_series:
      - *leader
      - {series: 'rankcoord_job_restarts_total{job_name="a"}', values: 0x30 1 2x28}
      - {series: 'rankcoord_job_restarts_total{job_name="b"}', values: 0x30 1 2 3 4 5x25}
    promql_expr_test:
      - {expr: *firing, eval_time: 40m, exp_samples: [{labels: '{alertname="RankcoordJobRestartingOften",job_name="b"}', value: 1}]}

  - name: a stall, a save that never ends, and a slow rank
    interval: 1m
    input_series:
      - *leader
      - {series: 'rankcoord_job_stalled{job_name="a"}', values: 1x60}
      - {series: 'rankcoord_job_stall_seconds{job_name="a"}', values: 60+60x60}
      - {series: 'rankcoord_job_stalled{job_name="b"}', values: 0x60}
      - {series: 'rankcoord_job_stall_seconds{job_name="b"}', values: 60+60x60}
      - {series: 'rankcoord_job_slow_ranks{job_name="c"}', values: 1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - {expr: *firing, eval_time: 2m, exp_samples: [&stalled {labels: '{alertname="RankcoordJobStalled",job_name="a"}', value: 1}]}
      - {expr: *firing, eval_time: 29m, exp_samples: [*stalled, &slow {labels: '{alertname="RankcoordSlowRanks",job_name="c"}', value: 1}]}
      - {expr: *firing, eval_time: 30m, exp_samples: [*stalled, *slow, {labels: '{alertname="RankcoordJobWaitingOnBusyRank",job_name="b"}', value: 1}]}
