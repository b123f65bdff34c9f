#pragma once

#include <optional>

#include "apps/cli/session.h"
#include "engine/record/archive.h"
#include "engine/record/flight_recorder.h"

/// Runs a recording, and keeps its user informed.
namespace rdmascope::recorder {

/// Records until the session is over: around events if there is a `flight`, else everything.
/// Throws a UsageError, before it creates a file, for a trigger that no stream can fire.
void run(cli::Session& session, const record::Archive::Options& files,
         std::optional<record::FlightRecorder::Options> flight);

}  // namespace rdmascope::recorder
