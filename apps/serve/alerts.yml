# Alert rules for rdmascope serve. The thresholds are starting points: a fabric that runs DCQCN marks packets by design,
# so these alert on time lost and on lasting faults, not on the first CNP.
groups:
  - name: rdmascope-fabric
    rules:
      - alert: RdmaPortLosingTime
        expr: rate(rdmascope_time_lost_seconds_total[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} loses {{ $value | humanizePercentage }} of
            its time to {{ $labels.cause }}

      - alert: RdmaCongestionNotEnding
        expr: rdmascope_ongoing_episode_seconds > 120
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} has been in {{ $labels.cause }} for
            {{ $value | humanizeDuration }}

      - alert: RdmaCongestionControlIgnored
        expr: rate(rdmascope_cnp_ignored_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} ignores CNPs; check that ECN is on for its
            priority

      - alert: RdmaPortPausingTheSwitch
        expr: >-
          rate(rdmascope_pause_tx_duration_seconds_total[1m]) > 0.5
          unless on (job, instance, device, port) rdmascope_whole_link_info{role="pause_tx_duration"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} pauses its switch
            {{ $value | humanizePercentage }} of the time, which spreads through the fabric

      - alert: RdmaPacketLoss
        expr: increase(rdmascope_episodes_total{cause="loss"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} keeps losing packets"

      - alert: RdmaLinkFlapping
        expr: increase(rdmascope_hardware_total{counter="link_downed"}[30m]) > 2
        labels: {severity: critical}
        annotations:
          summary: "The link of {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} keeps going down"

      # These keep the condition's own severity.
      - alert: RdmaLinkFault
        expr: rdmascope_condition{kind=~"link_.*", severity!="info"}
        annotations:
          summary: "{{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} has {{ $labels.kind }}"

      - alert: RdmaPcieDegraded
        expr: rdmascope_condition{kind="pcie_degraded", severity!="info"}
        for: 5m
        annotations:
          summary: >-
            The PCIe link of {{ $labels.instance }} {{ $labels.device }} is below the card's width or speed, or stalls

      - alert: RdmaNicTooHot
        expr: rdmascope_condition{kind="overheating", severity!="info"}
        annotations:
          summary: "The module or the chip of {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} is too hot"

      # It waits for longer than a rollout takes to reach all of a host's rails.
      - alert: RdmaRailSetUpDifferently
        expr: rdmascope_condition{kind="config_mismatch", severity!="info"}
        for: 15m
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} is set up unlike the other rails;
            'rdmascope check' says how

      - alert: RdmaConditionLasts
        expr: rdmascope_condition{kind!~"link_.*|pcie_degraded|overheating|config_mismatch", severity!="info"}
        for: 5m
        annotations:
          summary: >-
            {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} has had {{ $labels.kind }} for 5 minutes

  - name: rdmascope-health
    rules:
      - alert: RdmascopeEngineDown
        expr: rdmascope_engine_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No engine runs on {{ $labels.instance }}, so its ports are not watched"

      - alert: RdmascopeStreamStalled
        expr: rdmascope_stream_up == 0 unless on (job, instance) rdmascope_engine_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} on {{ $labels.instance }} publishes nothing; a read of the device may be stuck"

      - alert: RdmascopeLosingResolution
        expr: >-
          rate(rdmascope_stream_frames_total[5m]) * rdmascope_stream_period_seconds < 0.8 and rdmascope_stream_up == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: >-
            Only {{ $value | humanizePercentage }} of the samples of {{ $labels.stream }} on {{ $labels.instance }}
            arrive; lengthen its period or give it a core

      - alert: RdmascopeCounterSaturated
        expr: rdmascope_hardware_saturated == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $labels.counter }} of {{ $labels.instance }} {{ $labels.device }}/{{ $labels.port }} is stuck at its
            maximum and counts nothing until it is reset
