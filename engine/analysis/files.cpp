#include "engine/analysis/files.h"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <mutex>

#include "engine/analysis/fleet.h"
#include "engine/analysis/host_files.h"
#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/capture/paths.h"

namespace rdmascope::analysis {
namespace {

constexpr std::size_t kMostFileWarnings = 100;
constexpr std::size_t kMostHostsNamed = 8;
/// Each thread holds one host's working memory, and more would take over a machine that runs jobs.
constexpr std::size_t kMostThreads = 16;

/// The files of each host that is wanted. If some file has several hosts, all go together.
std::vector<std::vector<Preview>> group_by_host(std::vector<Preview> previews, const FileOptions& files, Names& names) {
  const bool mixed = std::ranges::any_of(previews, [](const Preview& preview) { return preview.owners.size() > 1; });
  std::map<std::string, std::vector<Preview>> by_owner;
  for (Preview& preview : previews) {
    const std::string owner = mixed || preview.owners.empty() ? "" : *preview.owners.begin();
    const bool is_host = !owner.empty() && !owner.starts_with('/');
    if (is_host) names.hosts.insert(owner);
    if (!is_host || wants_host(files, owner)) by_owner[owner].push_back(std::move(preview));
  }
  std::vector<std::vector<Preview>> groups;
  for (auto& [owner, group] : by_owner) groups.push_back(std::move(group));
  return groups;
}

std::uint64_t size_of_files(const std::vector<std::vector<Preview>>& groups) {
  std::uint64_t bytes = 0;
  for (const std::vector<Preview>& group : groups) {
    for (const Preview& preview : group) {
      std::error_code unknown;
      const std::uint64_t size = std::filesystem::file_size(preview.path, unknown);
      bytes += unknown ? 0 : size;
    }
  }
  return bytes;
}

/// Takes hosts' results from any thread, and adds them up in the hosts' order, so that every run gives one report.
class ResultsInOrder {
 public:
  ResultsInOrder(HostResult& all, std::size_t most_episodes) : all_(all), most_episodes_(most_episodes) {}

  void add(std::size_t index, HostResult result) {
    const std::scoped_lock lock(mutex_);
    early_.emplace(index, std::move(result));
    while (const auto host = early_.extract(next_)) {
      ++next_;
      append_hosts(all_.report, std::move(host.mapped().report));
      if (all_.report.episodes.size() > 2 * most_episodes_) limit_episodes(all_.report, most_episodes_);
      all_.names.hosts.merge(host.mapped().names.hosts);
      all_.names.devices.merge(host.mapped().names.devices);
      all_.names.counters.merge(host.mapped().names.counters);
    }
  }

 private:
  HostResult& all_;
  std::size_t most_episodes_;
  std::mutex mutex_;
  std::map<std::size_t, HostResult> early_;
  std::size_t next_ = 0;
};

template <class Map>
auto values_of(const Map& map) {
  std::vector<typename Map::mapped_type> values;
  for (const auto& [key, value] : map) values.push_back(value);
  return values;
}

void check_hosts(const FileOptions& files, const std::set<std::string>& hosts) {
  for (const std::string& glob : files.hosts) {
    if (std::ranges::any_of(hosts, [&](const std::string& host) { return wants_host({.hosts = {glob}}, host); }))
      continue;
    std::vector<std::string> some(hosts.begin(), hosts.end());
    std::erase(some, "");
    some.resize(std::min(some.size(), kMostHostsNamed));
    throw UsageError("host", glob,
                     "no host matches '" + glob + "'; the files " +
                         (some.empty() ? "name no host" : "have " + join(some)) +
                         (hosts.size() > kMostHostsNamed ? " and others" : ""));
  }
}

/// Says why, if there is nothing to report on.
void check_found(const HostResult& all, const FileOptions& files, const std::string& subject, bool windowed) {
  const auto& [report, names] = all;
  const Selection& selection = files.selection;
  const std::string first_warning = report.file_warnings.empty() ? "" : ". " + report.file_warnings.front();
  check_hosts(files, names.hosts);
  if (names.devices.empty()) {
    throw Error(subject + " no samples" +
                (first_warning.empty() ? ", as when a flight recorder has seen no event" : first_warning));
  }
  if (names.devices.size() < Names::kMostKept) selection.check_devices(values_of(names.devices));
  if (names.counters.size() < Names::kMostKept) selection.check_counters(values_of(names.counters));
  if (report.ports.empty()) {
    const bool selected = !selection.devices.empty() || !selection.excluded.empty() || !selection.counters.empty();
    throw Error(
        subject + (selected ? ", among what was selected," : "") +
        " no counter of traffic or congestion, nor of errors; analyze needs some of rx_bytes, tx_bytes, ecn_marked_rx, "
        "cnp_sent, cnp_handled, pause_rx and the like, by role or by kernel name" +
        first_warning);
  }
  if (windowed && std::ranges::all_of(report.ports, [](const PortSummary& port) { return port.info.frames == 0; })) {
    throw Error(subject + " no samples at the times that were asked for; 'rdmascope info' prints the files' times");
  }
}

}  // namespace

Report analyze_files(std::span<const std::string> paths, const FileOptions& files, Analyzer::Options options) {
  HostResult all{{.parameters = options.parameters}};
  std::vector<Preview> previews;
  for (const std::string& path : paths) {
    const bool skipped = paths.size() > 1 && capture::is_empty_file(path);
    skipped ? all.report.file_warnings.push_back(path + ": it is empty, and was skipped.") : previews.push_back({path});
  }
  std::atomic<std::uint64_t> bytes_read{0};
  std::uint64_t bytes = 0;
  const capture::PlayOptions play_options{.line_rate_bps = files.line_rate_bps, .bytes_read = &bytes_read};
  const auto in_parallel = [&](std::size_t count, const std::function<void(std::size_t)>& work) {
    for_each_in_parallel(count, std::min(usable_cpu_count(), kMostThreads), work, [&] {
      if (files.progress && bytes > 0)
        files.progress(std::min(1.0, static_cast<double>(bytes_read) / static_cast<double>(bytes)));
    });
  };
  in_parallel(previews.size(), [&](std::size_t i) { previews[i] = preview_file(previews[i].path, play_options); });

  const Span always{0, std::numeric_limits<Nanos>::max()};
  std::optional<Nanos> first_ns;
  for (const Preview& preview : previews) {
    if (preview.first_ns) first_ns = std::min(*preview.first_ns, first_ns.value_or(always.end_ns));
  }
  const Span window = files.window ? files.window(first_ns) : always;

  std::vector<std::vector<Preview>> groups = group_by_host(std::move(previews), files, all.names);
  bytes = size_of_files(groups);
  options.most_plot_points /= std::max<std::size_t>(groups.size(), 1);
  ResultsInOrder results(all, options.most_episodes);
  in_parallel(groups.size(), [&](std::size_t i) {
    results.add(i, analyze_host(std::move(groups[i]), files, window, play_options, options));
  });

  check_found(all, files, paths.size() > 1 ? "the files have" : paths.front() + " has",
              window.length() < always.length());
  Report& report = all.report;
  report.file_warnings.resize(std::min(report.file_warnings.size(), kMostFileWarnings));
  limit_episodes(report, options.most_episodes);
  conclude(report);
  return std::move(report);
}

}  // namespace rdmascope::analysis
