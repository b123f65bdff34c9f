#pragma once

#include <functional>

#include "engine/analysis/report.h"
#include "engine/model/frame_sink.h"

namespace rdmascope::fuzz {

/// Gives what `play` yields to the analysis and to every writer, and checks what they make of it. False if it throws
/// an Error.
bool consume(const std::function<void(FrameSink&)>& play);

/// Checks its steps, what `analyze` prints of it, and that `compare` finds it unchanged against itself.
void check_output(const analysis::Report& report);
void check_comparison(const analysis::Report& before, const analysis::Report& after);

}  // namespace rdmascope::fuzz
