#pragma once

#include <span>
#include <string>
#include <string_view>

#include "apps/doctor/findings.h"
#include "engine/plan/request.h"
#include "pmd/options.h"

namespace rdmascope::doctor {

inline constexpr std::string_view kLeftOutOfReport =
    "host, user, job, device and netdev names, node descriptions, serial numbers, your paths, and all addresses (IP, "
    "MAC, GUID, GID, LID, PCI)";

/// How the findings came about.
struct Conditions {
  const pmd::Options& options;
  const plan::Request& request;
  Nanos duration_ns = 0;
};

/// The findings and what the host is made of, as JSON that its owner can publish. Only fields that report.cpp names
/// get in, so one that is added to a finding or to a source's metadata stays out until it is named there.
[[nodiscard]] std::string as_report(std::span<const DeviceFinding> findings, const Conditions& conditions);

}  // namespace rdmascope::doctor
