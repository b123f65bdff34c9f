#include "engine/json/json.h"
#include "apps/who/who.h"

namespace rdmascope::who {
namespace {

using namespace json;

Json with_counts(Json json, const owners::Share& share) {
  json.update(Json{{"qps", share.qps},
                   {"tx_packets", share.tx_packets},
                   {"rx_packets", share.rx_packets},
                   {"lower_bound", share.lower_bound()},
                   {"possible_wraps", share.possible_wraps},
                   {"qp_changes", share.qp_changes},
                   {"uncounted_qps", share.uncounted_qps},
                   {"errors", share.errors}});
  return json;
}

Json process_json(const owners::Share& share, const owners::Usage& port) {
  const Process& process = share.process;
  return with_counts({{"pid", known(process.pid)},
                      {"command", known(process.command)},
                      {"job", known(process.job)},
                      {"pod", known(process.pod)},
                      {"pod_name", known(process.pod_name)},
                      {"device", port.device},
                      {"port", port.port}},
                     share);
}

Json port_json(const owners::Usage& port) {
  return {{"device", port.device},
          {"port", port.port},
          {"start_ns", port.from_ns},
          {"end_ns", port.to_ns},
          {"stale_ns", port.stale_ns},
          {"query_ns", port.query_ns},
          {"qps", port.qps},
          {"unlisted_qps", port.unlisted_qps},
          {"tx_packets", port.tx_packets},
          {"rx_packets", port.rx_packets},
          {"unattributed_packets", port.unattributed()},
          {"shows_reads", port.shows_reads()},
          {"other_errors", port.other_errors},
          {"simulated", port.simulated}};
}

}  // namespace

std::string to_json(const std::vector<owners::Usage>& ports) {
  Json all{{"processes", Json::array()}, {"jobs", Json::array()}, {"pods", Json::array()}, {"ports", Json::array()}};
  for (const owners::Usage& port : ports) {
    for (const owners::Share& share : port.shares) all["processes"].push_back(process_json(share, port));
    all["ports"].push_back(port_json(port));
  }
  for (const owners::Share& job : totals_by(ports, owners::Grouping::job)) {
    all["jobs"].push_back(with_counts({{"job", job.process.job}, {"processes", job.processes}}, job));
  }
  for (const owners::Share& pod : totals_by(ports, owners::Grouping::pod)) {
    all["pods"].push_back(with_counts(
        {{"pod", pod.process.pod}, {"pod_name", known(pod.process.pod_name)}, {"processes", pod.processes}}, pod));
  }
  return dump(std::move(all)) + "\n";
}

}  // namespace rdmascope::who
