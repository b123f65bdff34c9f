#include "apps/serve/exporter.h"

#include "apps/serve/node_metrics.h"
#include "apps/serve/own_metrics.h"

namespace rdmascope::serve {
namespace {

/// Scrapes that arrive before a page is this old share it, so that a crowd costs few pages however slow the host is.
constexpr Nanos kPageLife = 50 * kMillisecond;
/// Half of Prometheus' default timeout.
constexpr Nanos kPatience = 5 * kSecond;

}  // namespace

Exporter::Exporter(const Options& options)
    : node_metrics_(options.node_metrics),
      collector_(options.peak_window, options.parameters),
      server_(options.address, [this](Nanos arrived) { return page(arrived); }) {}

Exporter::~Exporter() { exchange_.close(); }

void Exporter::answer_scrapes(const ring::Feed& feed) {
  if (exchange_.wanted()) exchange_.deliver(collector_.snapshot(feed.streams(), feed.engine_running()));
}

std::string Exporter::url() const { return "http://" + server_.address().text() + "/metrics"; }

std::optional<std::string> Exporter::page(Nanos arrived) {
  if (arrived < page_expiry_) return page_;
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
