#pragma once

#include <string>
#include <string_view>

#include "engine/model/queues.h"

namespace rdmascope::pmd::netlink {

/// Sets the job and the pod that the text of /proc/PID/cgroup names.
void find_job_and_pod(std::string_view cgroups, Process& process);

/// The process of a thread. If that has ended or is hidden from us, only the thread's number is known. `root` is put
/// before /proc and /var/log/pods.
[[nodiscard]] Process process_of_task(std::uint32_t task, const std::string& root = "");

}  // namespace rdmascope::pmd::netlink
