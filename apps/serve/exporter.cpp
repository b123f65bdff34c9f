#include "apps/serve/exporter.h"

#include <algorithm>

#include "apps/serve/node_metrics.h"
#include "apps/serve/own_metrics.h"
#include "engine/base/text.h"

namespace rdmascope::serve {
namespace {

/// Scrapes that arrive before a page is this old share it, so that a crowd costs few pages however slow the host is.
constexpr Nanos kPageLife = 50 * kMillisecond;
/// Half of Prometheus' default timeout.
constexpr Nanos kPatience = 5 * kSecond;

/// One stream that is down is only named: restarting the service for it would take down the others.
HttpServer::Pages judge_health(const Snapshot& snapshot) {
  if (!snapshot.engine_running) return {.health = "no engine is running\n"};
  const bool healthy = std::ranges::any_of(snapshot.streams, &StreamSnapshot::up);
  std::string words = healthy ? "ok\n" : "no stream is live\n";
  for (const StreamSnapshot& stream : snapshot.streams) {
    if (!stream.up())
      words.append(printable(stream.schema->name)).append(" is ").append(to_string(stream.status.state)) += '\n';
  }
  return {.healthy = healthy, .health = std::move(words)};
}

}  // namespace

Exporter::Exporter(const Options& options)
    : node_metrics_(options.node_metrics),
      dropped_(options.dropped),
      collector_(options.peak_window, options.parameters, options.most_owners),
      server_(options.address, [this](Nanos arrived) { return pages(arrived); }) {}

Exporter::~Exporter() { exchange_.close(); }

void Exporter::answer_scrapes(const ring::Feed& feed) {
  if (exchange_.wanted()) exchange_.deliver(collector_.snapshot(feed.streams(), feed.engine_running()));
}

std::string Exporter::url() const { return "http://" + server_.address().text() + "/metrics"; }

const HttpServer::Pages* Exporter::pages(Nanos arrived) {
  if (arrived < page_expiry_) return pages_ ? &*pages_ : nullptr;
  pages_.reset();
  if (const auto snapshot = exchange_.request(kPatience)) {
    Exposition exposition;
    if (node_metrics_) add_node_metrics(exposition, *snapshot);
    add_own_metrics(exposition, *snapshot);
    add_owner_metrics(exposition, snapshot->owners);
    for (const std::string& glob : dropped_) exposition.drop(glob);
    pages_ = judge_health(*snapshot);
    pages_->metrics = exposition.text();
  }
  page_expiry_ = monotonic_now() + kPageLife;
  return pages_ ? &*pages_ : nullptr;
}

}  // namespace rdmascope::serve
