# Prometheus alert rules for the metrics of `rocescope watch --prometheus`. See docs/monitoring.md.
# The counters' thresholds are those by which `watch` ranks ports.
groups:
  - name: rocescope
    rules:
      - alert: RocescopeStopped
        # A killed process leaves its last file behind, which still says that it is recording.
        expr: time() - rocescope_last_row_timestamp_seconds > 60 and rocescope_recording == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}: rocescope has stopped writing"
          description: "The other alerts cannot fire for this port. Start `rocescope watch` again."

      - alert: RoceLinkErrors
        expr: |
          increase(rocescope_phy_errors_total[5m]) > 0
            or increase(rocescope_link_down_total[5m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}: the link has errors, or went down"
          description: "Check the optical power with `ethtool -m`, then clean, reseat or swap the cable."

      - alert: RocePacketLoss
        expr: |
          increase(rocescope_seq_nak_total[5m]) > 0
            or increase(rocescope_out_of_seq_total[5m]) > 0
            or increase(rocescope_implied_nak_total[5m]) > 0
            or increase(rocescope_ack_timeout_total[5m]) > 0
            or sum without (name) (increase(
              rocescope_nic_total{name=~"retransmit|slow_restart_cnp|port_rx_discards"}[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}: packets are lost"
          description: "Check with `rocescope qos` that PFC covers the job's priority, then read the switches' discards."

      - alert: RocePaused
        # The number of frames counts only on a NIC that does not measure the time.
        expr: |
          rate(rocescope_pause_rx_seconds_total[5m]) >= 0.001
            or (rate(rocescope_pause_rx_total[5m]) >= 100 unless rocescope_pause_rx_seconds_total)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}: the switch pauses this port"
          description: "Look for a host with RoceSendsPauses, or for a congested switch port."

      - alert: RoceSendsPauses
        expr: |
          rate(rocescope_pause_tx_seconds_total[5m]) >= 0.001
            or (rate(rocescope_pause_tx_total[5m]) >= 100 unless rocescope_pause_tx_seconds_total)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}: this port pauses the switch"
          description: "The host receives too slowly. Check its PCIe link and NUMA node with `rocescope doctor`."

      - alert: RoceCongested
        # An idle port has few bytes, so a handful of CNPs would be many per GB.
        expr: |
          1e9 * rate(rocescope_cnp_handled_total[5m])
              / ignoring (host, direction) group_left rate(rocescope_bytes_total{direction="sent"}[5m]) >= 100
            and increase(rocescope_cnp_handled_total[5m]) >= 100
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} {{ $labels.device }}: {{ printf "%.0f" $value }} CNPs per GB sent'
          description: "A switch queue on the path is marking packets. `rocescope run` to the receiver shows why."

      - alert: RoceReceiverNotReady
        expr: |
          increase(rocescope_rnr_nak_total[5m]) >= 100
            or increase(rocescope_no_buffer_total[5m]) >= 100
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}: a receiver runs out of buffers"
          description: "The receiving program must post receives sooner, or more of them."
