# For `promtool test rules`. Each device is named for its state; only those listed may fire.
rule_files:
  - ../../examples/monitoring/alerts.yml
tests:
  - name: a watch that was killed
    interval: 1m
    input_series:
      - series: 'rocescope_recording{instance="a", device="killed", port="1"}'
        values: 1x12
      - series: 'rocescope_last_row_timestamp_seconds{instance="a", device="killed", port="1"}'
        values: 0x12
      - series: 'rocescope_recording{instance="a", device="ended", port="1"}'
        values: 0x12
      - series: 'rocescope_last_row_timestamp_seconds{instance="a", device="ended", port="1"}'
        values: 0x12
      - series: 'rocescope_recording{instance="a", device="running", port="1"}'
        values: 1x12
      - series: 'rocescope_last_row_timestamp_seconds{instance="a", device="running", port="1"}'
        values: 0+60x12
    promql_expr_test:
      - expr: count by (alertname, device) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="RocescopeStopped", device="killed"}', value: 1}

  - name: errors and loss
    interval: 1m
    input_series:
      - series: 'rocescope_phy_errors_total{instance="a", device="errors", port="1", host="local"}'
        values: 0x10 1 1
      - series: 'rocescope_link_down_total{instance="a", device="errors", port="1", host="local"}'
        values: 0x10 1 1
      - series: 'rocescope_link_down_total{instance="a", device="flapped", port="1", host="local"}'
        values: 0x10 1 1
      - series: 'rocescope_phy_errors_total{instance="a", device="long_ago", port="1", host="local"}'
        values: 0 5x11
      - series: 'rocescope_seq_nak_total{instance="a", device="naks", port="1", host="local"}'
        values: 0x10 1 1
      - series: 'rocescope_ack_timeout_total{instance="a", device="timeouts", port="1", host="local"}'
        values: 0x10 1 1
      - series: 'rocescope_nic_total{instance="a", device="retransmits", port="1", host="local", name="retransmit"}'
        values: 0x10 1 1
      - series: 'rocescope_nic_total{instance="a", device="clean", port="1", host="local", name="rx_packets"}'
        values: 0+1000x12
      - series: 'rocescope_seq_nak_total{instance="a", device="restarted", port="1", host="local"}'
        values: 7x9 0 0 0
      - series: 'rocescope_no_buffer_total{instance="a", device="no_buffers", port="1", host="local"}'
        values: 0+30x12
      - series: 'rocescope_rnr_nak_total{instance="a", device="few_rnr_naks", port="1", host="local"}'
        values: 0+10x12
    promql_expr_test:
      - expr: count by (alertname, device) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="RoceLinkErrors", device="errors"}', value: 1}
          - {labels: '{alertname="RoceLinkErrors", device="flapped"}', value: 1}
          - {labels: '{alertname="RocePacketLoss", device="naks"}', value: 1}
          - {labels: '{alertname="RocePacketLoss", device="timeouts"}', value: 1}
          - {labels: '{alertname="RocePacketLoss", device="retransmits"}', value: 1}
          - {labels: '{alertname="RoceReceiverNotReady", device="no_buffers"}', value: 1}

  - name: pauses
    interval: 1m
    input_series:
      - series: 'rocescope_pause_rx_seconds_total{instance="a", device="paused", port="1", host="local"}'
        values: 0+0.07x12
      - series: 'rocescope_pause_rx_seconds_total{instance="a", device="short_pauses", port="1", host="local"}'
        values: 0+0.05x12
      - series: 'rocescope_pause_rx_total{instance="a", device="short_pauses", port="1", host="local"}'
        values: 0+9000x12
      - series: 'rocescope_pause_rx_total{instance="a", device="untimed", port="1", host="local"}'
        values: 0+9000x12
      - series: 'rocescope_pause_tx_seconds_total{instance="a", device="pausing", port="1", host="local"}'
        values: 0+0.07x12
      - series: 'rocescope_pause_tx_total{instance="a", device="few_pauses", port="1", host="local"}'
        values: 0+5000x12
    promql_expr_test:
      - expr: count by (alertname, device) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="RocePaused", device="paused"}', value: 1}
          - {labels: '{alertname="RocePaused", device="untimed"}', value: 1}
          - {labels: '{alertname="RoceSendsPauses", device="pausing"}', value: 1}

  - name: CNPs
    interval: 1m
    input_series:
      - series: 'rocescope_bytes_total{instance="a", device="congested", port="1", direction="sent"}'
        values: 0+100000000000x12
      - series: 'rocescope_cnp_handled_total{instance="a", device="congested", port="1", host="local"}'
        values: 0+11000x12
      - series: 'rocescope_bytes_total{instance="a", device="few_cnps", port="1", direction="sent"}'
        values: 0+100000000000x12
      - series: 'rocescope_cnp_handled_total{instance="a", device="few_cnps", port="1", host="local"}'
        values: 0+9000x12
      - series: 'rocescope_bytes_total{instance="a", device="idle", port="1", direction="sent"}'
        values: 0+1000x12
      - series: 'rocescope_cnp_handled_total{instance="a", device="idle", port="1", host="local"}'
        values: 0+1x12
    promql_expr_test:
      - expr: count by (alertname, device) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="RoceCongested", device="congested"}', value: 1}
