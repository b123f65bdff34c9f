#include "pmd/netlink/processes.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "engine/base/text.h"

namespace rdmascope::pmd::netlink {
namespace {

constexpr std::size_t kLongestProcFile = 65536;

std::string read_proc_file(const std::string& path) {
  std::string text(kLongestProcFile, '\0');
  std::ifstream file(path);
  file.read(text.data(), std::ssize(text));
  text.resize(static_cast<std::size_t>(file.gcount()));
  return text;
}

bool consists_of(std::string_view text, std::string_view alphabet) {
  return !text.empty() && text.find_first_not_of(alphabet) == std::string_view::npos;
}

/// `job_J` below `uid_U` or slurmstepd's scope. From Slurm 26.05 on, an id of 13 base-32 characters is below the scope.
std::string job_in(std::string_view parent, std::string_view name) {
  constexpr std::size_t kIdLength = 14;
  constexpr std::size_t kLongestNumber = 10;
  const bool in_scope = parent.ends_with("slurmstepd.scope");
  if ((in_scope || parent.starts_with("uid_")) && name.starts_with("job_")) {
    name.remove_prefix(4);
    return name.size() <= kLongestNumber && consists_of(name, "0123456789") ? std::string(name) : "";
  }
  const bool is_id = in_scope && name.size() == kIdLength && name.front() == 's' &&
                     consists_of(name.substr(1), "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  return is_id ? std::string(name) : "";
}

/// `kubepods[-QOS]-podUID.slice`, or `podUID` below kubepods. A cgroup namespace shows the latter as `..`.
std::string pod_in(std::string_view name, bool below_kubepods) {
  if (name.find("kubepods") != std::string_view::npos && name.ends_with(".slice")) {
    name = name.substr(name.rfind('-') + 1);
    name.remove_suffix(std::string_view(".slice").size());
  } else if (!below_kubepods) {
    return "";
  }
  if (!name.starts_with("pod")) return "";
  std::string uid(name.substr(3));
  std::ranges::replace(uid, '_', '-');
  // A static pod's is a hash, without dashes.
  return (uid.size() == 36 || uid.size() == 32) && consists_of(uid, "0123456789abcdef-") ? uid : "";
}

/// The kubelet keeps a pod's logs in NAMESPACE_NAME_UID.
std::string name_of_pod(const std::string& uid, const std::string& root) {
  std::error_code unreadable;
  std::filesystem::directory_iterator entry(root + "/var/log/pods", unreadable);
  for (; !unreadable && entry != std::filesystem::directory_iterator(); entry.increment(unreadable)) {
    const std::vector<std::string> parts = split(entry->path().filename().string(), '_');
    if (parts.size() == 3 && parts[2] == uid) return valid_utf8(parts[0] + "/" + parts[1]);
  }
  return "";
}

/// The kernel escapes line breaks in the name, which comes before.
std::optional<std::uint64_t> thread_group_in(const std::string& status) {
  const std::size_t line = status.find("\nTgid:");
  if (line == std::string::npos) return std::nullopt;
  const std::size_t start = line + std::string_view("\nTgid:").size();
  return parse_unsigned(trim(std::string_view(status).substr(start, status.find('\n', start) - start)));
}

}  // namespace

void find_job_and_pod(std::string_view cgroups, Process& process) {
  for (const std::string& line : split(cgroups, '\n')) {
    std::string parent;
    bool below_kubepods = false;
    // The outermost holds: a job may make cgroups of any name below its own.
    for (const std::string& name : split(line, '/')) {
      if (process.job.empty()) process.job = job_in(parent, name);
      if (process.pod.empty()) process.pod = pod_in(name, below_kubepods);
      below_kubepods |= name == "kubepods" || name == "..";
      parent = name;
    }
  }
}

Process process_of_task(std::uint32_t task, const std::string& root) {
  constexpr std::size_t kStartTimeField = 19;  // After the name.
  const auto pid = thread_group_in(read_proc_file(root + "/proc/" + std::to_string(task) + "/status"));
  if (!pid) return {.pid = task};
  Process process{.pid = static_cast<std::uint32_t>(*pid)};
  const std::string directory = root + "/proc/" + std::to_string(*pid);
  const std::string cgroups = read_proc_file(directory + "/cgroup");
  // The name is in brackets, and may hold any byte.
  const std::string stat = read_proc_file(directory + "/stat");
  const std::size_t open = stat.find('(');
  const std::size_t close = stat.rfind(')');
  if (open == std::string::npos || close == std::string::npos || close < open) return process;
  const std::vector<std::string> fields = split(std::string_view(stat).substr(close + 1), ' ');
  if (fields.size() > kStartTimeField) process.started = parse_unsigned(fields[kStartTimeField]).value_or(0);
  process.command = close == open + 1 ? " " : valid_utf8(stat.substr(open + 1, close - open - 1));
  find_job_and_pod(cgroups, process);
  if (!process.pod.empty()) process.pod_name = name_of_pod(process.pod, root);
  return process;
}

}  // namespace rdmascope::pmd::netlink
