#include "apps/cli/settings.h"

#include <sched.h>
#include <sys/stat.h>

#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "pmd/backends.h"

namespace rdmascope::cli {
namespace {

std::string existing_directory(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
    throw UsageError("'" + path + "' is not a directory; give the one that stands for /sys and holds class/infiniband");
  }
  return path;
}

std::vector<unsigned> cores_from(const Arguments& arguments) {
  const auto all_given = [&](const std::string& /*last*/) {
    const std::string text = join(arguments.all("cores"), ",");
    auto cpus = parse_number_list(text, CPU_SETSIZE - 1);
    if (!cpus) throw UsageError("'" + text + "' is not a list of CPUs; give numbers and ranges, such as 2,4-5");
    return std::move(*cpus);
  };
  return arguments.parse("cores", all_given).value_or(std::vector<unsigned>{});
}

Nanos period(const std::string& text) {
  constexpr Nanos kShortest = 100;
  constexpr Nanos kLongest = 86400 * kSecond;
  const Nanos length = parse_duration(text);
  if (length < kShortest || length > kLongest) throw UsageError("'" + text + "' is not a period from 100ns to 24h");
  return length;
}

double firmware_share(const std::string& text) {
  constexpr double kSmallest = 0.001;
  const double share = parse_percentage(text);
  if (share < kSmallest || share > 1) throw UsageError("'" + text + "' is not a share from 0.1% to 100%");
  return share;
}

void refuse_what_the_demo_ignores(const Arguments& arguments, const pmd::Options& options) {
  for (const std::string name : {"source", "sysfs-root", "lid", "qp-sets", "enable-optional"}) {
    if (!arguments.has(name) || (name == "source" && options.names_source("sim"))) continue;
    throw UsageError(name, "", "--" + name + " is for real devices, and --demo reads none; leave one of them out");
  }
}

/// Readers take such patterns. Here an excluded port would be read all the same.
void refuse_ports(const Arguments& arguments) {
  for (const std::string name : {"device", "exclude"}) {
    for (const std::string& pattern : arguments.list(name)) {
      if (pattern.find('/') == std::string::npos) continue;
      throw UsageError(name, pattern,
                       "--" + name + ": '" + pattern + "' names a port, but devices are opened whole; give '" +
                           pattern.substr(0, pattern.find('/')) +
                           "', and pick ports when you read its rings or captures");
    }
  }
}

}  // namespace

Selection selection_from(const Arguments& arguments) {
  return {.devices = arguments.list("device"),
          .excluded = arguments.list("exclude"),
          .counters = arguments.list("counters")};
}

pmd::Options source_options_from(const Arguments& arguments) {
  pmd::Options options{.sysfs_root = arguments.parse("sysfs-root", existing_directory).value_or("/sys"),
                       .selection = selection_from(arguments),
                       .sources = arguments.list("source", pmd::source_names()),
                       .lids = arguments.all("lid"),
                       .enable_optional = arguments.list("enable-optional"),
                       .qp_sets = arguments.has("qp-sets"),
                       .allow_bar = arguments.has("allow-bar"),
                       .allow_clear_on_read = arguments.has("allow-clear-on-read"),
                       .allow_unverified = arguments.has("allow-unverified"),
                       .demo = arguments.has("demo"),
                       .scenario = arguments.text("scenario").value_or("")};
  refuse_ports(arguments);
  if (options.demo) refuse_what_the_demo_ignores(arguments, options);
  if (!options.lids.empty() && options.sources.empty()) options.sources = {"mad"};
  if (!options.lids.empty() && !options.names_source("mad"))
    throw UsageError("lid", "", "--lid needs mad among --source");
  if ((options.qp_sets || !options.enable_optional.empty()) && !options.sources.empty() &&
      !options.names_source("netlink")) {
    throw UsageError(options.qp_sets ? "qp-sets" : "enable-optional", "",
                     "--enable-optional and --qp-sets need netlink among --source");
  }
  if (arguments.has("owners") && !options.demo && !options.sources.empty() && !options.names_source("netlink")) {
    throw UsageError("owners", "", "--owners needs netlink among --source");
  }
  if (!options.scenario.empty() && !options.demo) throw UsageError("scenario", "", "--scenario needs --demo");
  return options;
}

plan::Request request_from(const Arguments& arguments) {
  plan::Request request{
      .selection = selection_from(arguments),
      .named_sources = source_options_from(arguments).sources,
      .period_ns = arguments.parse("period", period),
      .slow_period_ns = arguments.parse("slow-period", period).value_or(kSecond),
      .firmware_share = arguments.parse("firmware-share", firmware_share).value_or(plan::kFirmwareShare),
      .pma_view = arguments.has("pma-view"),
      .owners = arguments.has("owners") ? plan::Owners::on : plan::Owners::off,
      .cores = cores_from(arguments),
      .ring_bytes = arguments.parse("ring-size", parse_size).value_or(0)};
  for (const auto& [glob, own] : arguments.device_sections) {
    request.devices.push_back({.glob = glob,
                               .period_ns = own.parse("period", period),
                               .slow_period_ns = own.parse("slow-period", period),
                               .counters = own.list("counters")});
  }
  return request;
}

}  // namespace rdmascope::cli
