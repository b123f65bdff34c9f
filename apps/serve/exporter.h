#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apps/serve/address.h"
#include "apps/serve/collector.h"
#include "apps/serve/http_server.h"
#include "apps/serve/snapshot_exchange.h"

namespace rdmascope::serve {

/// Serves what its sink is given as Prometheus metrics. Its methods are for the thread that reads the rings, which
/// only ever copies numbers for a scrape: text, compression and clients are the server's thread's.
class Exporter {
 public:
  struct Options {
    Address address;
    Nanos peak_window = 60 * kSecond;
    bool node_metrics = true;
    std::vector<std::string> dropped;  ///< Globs on the names of metrics.
    analysis::Parameters parameters;
    std::size_t most_owners = OwnerTotals::kDefaultMost;
  };

  /// Throws an Error if it cannot listen.
  explicit Exporter(const Options& options);
  ~Exporter();

  [[nodiscard]] FrameSink& sink() { return collector_; }
  /// Call it after each pump of `feed`.
  void answer_scrapes(const ring::Feed& feed);

  [[nodiscard]] std::string url() const;

 private:
  /// On the server's thread.
  [[nodiscard]] const HttpServer::Pages* pages(Nanos arrived);

  bool node_metrics_;
  std::vector<std::string> dropped_;
  Collector collector_;
  SnapshotExchange exchange_;
  std::optional<HttpServer::Pages> pages_;
  Nanos page_expiry_ = 0;
  HttpServer server_;  ///< Last, since its thread uses the rest.
};

}  // namespace rdmascope::serve
