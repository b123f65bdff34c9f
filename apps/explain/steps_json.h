#pragma once

#include "engine/analysis/report.h"
#include "engine/json/json.h"

/// A job's steps and stragglers as JSON. doc/formats.md lists the keys.
namespace rdmascope::explain {

[[nodiscard]] json::Json step_json(const steps::Step& step, const analysis::Report& report);
/// Each of these is null where there is nothing to say.
[[nodiscard]] json::Json job_json(const steps::Job& job);
[[nodiscard]] json::Json standing_json(const steps::Job& job, rate::PortId port);
[[nodiscard]] json::Json delay_json(const analysis::Finding& finding, const analysis::Report& report);

}  // namespace rdmascope::explain
