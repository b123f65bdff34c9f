# promtool test rules alerts_test.yml. Each rule has a case that fires beside one that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: time lost alerts when it lasts, and names the cause
    interval: 1m
    input_series:
      - {series: 'rdmascope_time_lost_seconds_total{instance="a",device="d",port="1",cause="incast"}', values: 0+6x30}
      - {series: 'rdmascope_time_lost_seconds_total{instance="b",device="d",port="1",cause="incast"}', values: 0+1x30}
      - {series: 'rdmascope_time_lost_seconds_total{instance="c",device="d",port="1",cause="loss"}', values: 0x17 50x13}
    alert_rule_test:
      - {eval_time: 9m, alertname: RdmaPortLosingTime}
      - eval_time: 20m
        alertname: RdmaPortLosingTime
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: d, port: "1", cause: incast}
            exp_annotations: {summary: a d/1 loses 10% of its time to incast}

  - name: an episode that never ends alerts although no counter of episodes moves
    interval: 1m
    input_series:
      - {series: 'rdmascope_ongoing_episode_seconds{instance="a",device="d",port="1",cause="loss"}', values: 0+60x5}
      - {series: 'rdmascope_ongoing_episode_seconds{instance="b",device="d",port="1",cause="loss"}', values: 3x5}
    alert_rule_test:
      - eval_time: 3m
        alertname: RdmaCongestionNotEnding
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: d, port: "1", cause: loss}
            exp_annotations: {summary: a d/1 has been in loss for 3m 0s}

  - name: ignored CNPs and pause storms alert, and old counts and brief pauses do not
    interval: 15s
    input_series:
      - {series: 'rdmascope_cnp_ignored_total{instance="a",device="d",port="1"}', values: 0+900x80}
      - {series: 'rdmascope_cnp_ignored_total{instance="b",device="d",port="1"}', values: 5000x80}
      - {series: 'rdmascope_pause_tx_duration_seconds_total{instance="a",device="d",port="1"}', values: 0+12x80}
      - {series: 'rdmascope_pause_tx_duration_seconds_total{instance="b",device="d",port="1"}', values: 0+1x80}
      - {series: 'rdmascope_pause_tx_duration_seconds_total{instance="a",device="vf",port="1"}', values: 0+12x80}
      - {series: 'rdmascope_whole_link_info{instance="a",device="vf",port="1",role="pause_tx_duration"}', values: 1x80}
    alert_rule_test:
      - eval_time: 15m
        alertname: RdmaCongestionControlIgnored
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: d, port: "1"}
            exp_annotations: {summary: a d/1 ignores CNPs; check that ECN is on for its priority}
      - eval_time: 15m
        alertname: RdmaPortPausingTheSwitch
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, device: d, port: "1"}
            exp_annotations: {summary: "a d/1 pauses its switch 80% of the time, which spreads through the fabric"}

  - name: a link fault alerts at once and another condition when it lasts, and a stray error never does
    interval: 1m
    input_series:
      - {series: 'rdmascope_condition{instance="a",device="d",port="1",kind="link_errors",severity="warning"}', values: 1x9}
      - {series: 'rdmascope_condition{instance="b",device="d",port="1",kind="link_errors",severity="info"}', values: 1x9}
      - {series: 'rdmascope_condition{instance="c",device="d",port="1",kind="loss",severity="critical"}', values: 1x9}
    alert_rule_test:
      - {eval_time: 3m, alertname: RdmaConditionLasts}
      - eval_time: 1m
        alertname: RdmaLinkFault
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: d, port: "1", kind: link_errors}
            exp_annotations: {summary: a d/1 has link_errors}
      - eval_time: 6m
        alertname: RdmaConditionLasts
        exp_alerts:
          - exp_labels: {severity: critical, instance: c, device: d, port: "1", kind: loss}
            exp_annotations: {summary: c d/1 has had loss for 5 minutes}

  - name: PCIe, heat and an odd rail have one alert each, and what is only information has none
    interval: 1m
    input_series:
      - {series: 'rdmascope_condition{instance="a",device="d",port="1",kind="pcie_degraded",severity="warning"}', values: 1x20}
      - {series: 'rdmascope_condition{instance="b",device="d",port="1",kind="pcie_degraded",severity="info"}', values: 1x20}
      - {series: 'rdmascope_condition{instance="a",device="d",port="1",kind="overheating",severity="warning"}', values: 1x20}
      - {series: 'rdmascope_condition{instance="b",device="d",port="1",kind="overheating",severity="info"}', values: 1x20}
      - {series: 'rdmascope_condition{instance="a",device="d",port="1",kind="config_mismatch",severity="warning"}', values: 1x20}
      - {series: 'rdmascope_condition{instance="b",device="d",port="1",kind="config_mismatch",severity="info"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 3m, alertname: RdmaPcieDegraded}
      - {eval_time: 10m, alertname: RdmaRailSetUpDifferently}
      - {eval_time: 18m, alertname: RdmaConditionLasts}
      - eval_time: 6m
        alertname: RdmaPcieDegraded
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: d, port: "1", kind: pcie_degraded}
            exp_annotations: {summary: "The PCIe link of a d is below the card's width or speed, or stalls"}
      - eval_time: 1m
        alertname: RdmaNicTooHot
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: d, port: "1", kind: overheating}
            exp_annotations: {summary: "The module or the chip of a d/1 is too hot"}
      - eval_time: 18m
        alertname: RdmaRailSetUpDifferently
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: d, port: "1", kind: config_mismatch}
            exp_annotations: {summary: "a d/1 is set up unlike the other rails; 'rdmascope check' says how"}

  - name: repeated loss and a flapping link alert, and a single event does not
    interval: 1m
    input_series:
      - {series: 'rdmascope_episodes_total{instance="a",device="d",port="1",cause="loss"}', values: 0+2x30}
      - {series: 'rdmascope_episodes_total{instance="b",device="d",port="1",cause="loss"}', values: 0x17 1x13}
      - {series: 'rdmascope_episodes_total{instance="c",device="d",port="1",cause="incast"}', values: 0+2x30}
      - {series: 'rdmascope_hardware_total{instance="a",device="d",port="1",counter="link_downed"}', values: 7+1x30}
      - {series: 'rdmascope_hardware_total{instance="b",device="d",port="1",counter="link_downed"}', values: 7x9 8x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: RdmaPacketLoss
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: d, port: "1", cause: loss}
            exp_annotations: {summary: a d/1 keeps losing packets}
      - eval_time: 20m
        alertname: RdmaLinkFlapping
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, device: d, port: "1", counter: link_downed}
            exp_annotations: {summary: The link of a d/1 keeps going down}

  - name: a dead engine is one alert and not one for each stream, and a restart is none
    interval: 1m
    input_series:
      - {series: 'rdmascope_engine_up{instance="a"}', values: 0x9}
      - {series: 'rdmascope_stream_up{instance="a",stream="d/1/bar"}', values: 0x9}
      - {series: 'rdmascope_engine_up{instance="b"}', values: 1x9}
      - {series: 'rdmascope_stream_up{instance="b",stream="d/1/devx"}', values: 0x9}
      - {series: 'rdmascope_engine_up{instance="c"}', values: 1x4 0 1x3}
    alert_rule_test:
      - eval_time: 5m
        alertname: RdmascopeEngineDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "No engine runs on a, so its ports are not watched"}
      - eval_time: 5m
        alertname: RdmascopeStreamStalled
        exp_alerts:
          - exp_labels: {severity: warning, instance: b, stream: d/1/devx}
            exp_annotations: {summary: d/1/devx on b publishes nothing; a read of the device may be stuck}

  - name: frames that do not arrive and stuck counters are pointed out
    interval: 1m
    input_series:
      - {series: 'rdmascope_stream_frames_total{instance="a",stream="s"}', values: 0+30000x30}
      - {series: 'rdmascope_stream_period_seconds{instance="a",stream="s"}', values: 0.001x30}
      - {series: 'rdmascope_stream_up{instance="a",stream="s"}', values: 1x30}
      - {series: 'rdmascope_stream_frames_total{instance="b",stream="s"}', values: 0+59000x30}
      - {series: 'rdmascope_stream_period_seconds{instance="b",stream="s"}', values: 0.001x30}
      - {series: 'rdmascope_stream_up{instance="b",stream="s"}', values: 1x30}
      - {series: 'rdmascope_hardware_saturated{instance="a",device="d",port="1",counter="symbol_error"}', values: 1x30}
      - {series: 'rdmascope_hardware_saturated{instance="a",device="d",port="1",counter="link_downed"}', values: 0x30}
    alert_rule_test:
      - eval_time: 25m
        alertname: RdmascopeLosingResolution
        exp_alerts:
          - exp_labels: {severity: info, instance: a, stream: s}
            exp_annotations: {summary: Only 50% of the samples of s on a arrive; lengthen its period or give it a core}
      - eval_time: 25m
        alertname: RdmascopeCounterSaturated
        exp_alerts:
          - exp_labels: {severity: info, instance: a, device: d, port: "1", counter: symbol_error}
            exp_annotations: {summary: symbol_error of a d/1 is stuck at its maximum and counts nothing until it is reset}
