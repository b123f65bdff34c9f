#pragma once

#include <string>

#include "engine/analysis/report.h"
#include "engine/owners/usage.h"

/// Names of processes and pods are the users' text: escape them for where they are shown.
namespace rdmascope::explain {

/// "job 81234 (python3)", "pod storage/ckpt-0 (fio)", "fio (pid 5230)": for a share of owners::Grouping::any.
[[nodiscard]] std::string owner_name(const owners::Share& share);
/// "75%", or "at least 75%" if a PSN could have wrapped. Packets, if the port's are unknown.
[[nodiscard]] std::string owner_part(const owners::Share& share, const owners::Usage& usage);
/// "3 out_of_sequence, 1 ack_timeout", or "none".
[[nodiscard]] std::string errors_in_words(const owners::Errors& errors);
/// "job 81234 (python3) 75%, pod a/b (fio) 20%, unattributed 5%". Empty if the port was idle.
[[nodiscard]] std::string owners_in_brief(const owners::Usage& usage, std::span<const owners::Share> shares);

/// A sentence on whose traffic it was. Empty if that was not recorded.
[[nodiscard]] std::string owners_in_words(const analysis::Episode& episode);

}  // namespace rdmascope::explain
