#include "apps/cli/settings.h"

#include <sys/stat.h>

namespace rdmascope::cli {
namespace {

std::string existing_directory(const std::string& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
    throw UsageError("'" + path + "' is not a directory; give the one that stands for /sys and holds class/infiniband");
  }
  return path;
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
                       .sources = arguments.list("source"),
                       .lids = arguments.all("lid"),
                       .enable_optional = arguments.list("enable-optional"),
                       .qp_sets = arguments.has("qp-sets"),
                       .allow_clear_on_read = arguments.has("allow-clear-on-read"),
                       .allow_unverified = arguments.has("allow-unverified"),
                       .demo = arguments.has("demo"),
                       .scenario = arguments.text("scenario").value_or("")};
  if (!options.lids.empty() && options.sources.empty()) options.sources = {"mad"};
  if (!options.lids.empty() && !options.names_source("mad")) throw UsageError("--lid needs mad among --source");
  if (!options.scenario.empty() && !options.demo) throw UsageError("--scenario needs --demo");
  return options;
}

}  // namespace rdmascope::cli
