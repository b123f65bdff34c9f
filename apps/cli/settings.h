#pragma once

#include "apps/cli/arguments.h"
#include "engine/model/selection.h"
#include "engine/plan/request.h"
#include "pmd/options.h"

/// From the shared options to what the libraries take.
namespace rdmascope::cli {

[[nodiscard]] Selection selection_from(const Arguments& arguments);
[[nodiscard]] pmd::Options source_options_from(const Arguments& arguments);
[[nodiscard]] plan::Request request_from(const Arguments& arguments);

}  // namespace rdmascope::cli
