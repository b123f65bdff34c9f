#include "apps/serve/exporter.h"

#include "apps/serve/node_metrics.h"
#include "apps/serve/own_metrics.h"

namespace rdmascope::serve {
namespace {

/// Scrapes this close together share a page, so the ring reader's work does not grow with the number of clients.
constexpr Nanos kPageLife = 50 * kMillisecond;
/// Half of Prometheus' default timeout.
constexpr Nanos kPatience = 5 * kSecond;

}  // namespace

Exporter::Exporter(const Options& options)
    : node_metrics_(options.node_metrics),
      collector_(options.peak_window),
      server_(options.address, [this] { return page(); }) {}

Exporter::~Exporter() { exchange_.close(); }

void Exporter::answer_scrapes(const ring::Feed& feed) {
  if (exchange_.wanted()) exchange_.deliver(collector_.snapshot(feed.streams(), feed.engine_running()));
}

std::string Exporter::url() const { return "http://" + server_.address().text() + "/metrics"; }

std::optional<std::string> Exporter::page() {
  if (monotonic_now() < page_expiry_) return page_;
  page_.reset();
  if (const auto snapshot = exchange_.request(kPatience)) {
    Exposition exposition;
    if (node_metrics_) add_node_metrics(exposition, *snapshot);
    add_own_metrics(exposition, *snapshot);
    page_ = exposition.text();
  }
  page_expiry_ = monotonic_now() + kPageLife;
  return page_;
}

}  // namespace rdmascope::serve
