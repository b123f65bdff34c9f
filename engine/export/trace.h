#pragma once

#include <functional>
#include <optional>

#include "engine/capture/contents.h"
#include "engine/export/output_file.h"
#include "engine/export/trace_outline.h"
#include "engine/export/trace_writer.h"
#include "engine/model/frame_sink.h"

namespace rdmascope::export_ {

/// Plays frames into the sink that it is given, and returns what else their file held.
using Play = std::function<capture::Contents(FrameSink&)>;

struct TraceOptions {
  std::optional<TraceOutline> merge_into;
  Nanos first_ns = 0;  ///< No frame is earlier. A trace of its own starts its clock at that second.
  Nanos step_ns = 0;
  std::vector<Schema> streams;  ///< Those that will come, as far as they are known.
  analysis::Parameters parameters;
  DescribeEpisode describe;
};

/// Writes trace-event JSON: the frames' rates and episodes, alone or among the events of another trace.
void write_trace(const OutputFile& out, const Play& play, const TraceOptions& options);

}  // namespace rdmascope::export_
