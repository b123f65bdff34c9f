#include <fmt/core.h>

#include "apps/cli/output.h"
#include "apps/commands/commands.h"
#include "apps/recorder/trigger_call.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/ring/directory.h"

namespace rdmascope::commands {
namespace {

/// A reason that is empty or too long must not cost the recording.
std::string reason_from(const cli::Arguments& arguments) {
  std::string reason = arguments.has("reason") ? valid_utf8(trim(arguments.all("reason").back())) : "";
  if (reason.size() <= recorder::kLongestReason) return reason;
  log::warn(fmt::format("only the first {} bytes of the reason are kept", recorder::kLongestReason));
  std::size_t end = recorder::kLongestReason;
  while ((reason[end] & 0xc0) == 0x80) --end;  // Not within a character.
  return reason.substr(0, end);
}

std::vector<std::string> directories_to_fire(const cli::Arguments& arguments) {
  if (arguments.has("ring")) return {*arguments.text("ring")};
  std::vector<std::string> directories = ring::Directory::private_with_recorder();
  if (std::string shared = ring::find_default_engine(); !shared.empty()) directories.push_back(std::move(shared));
  if (directories.empty()) {
    throw Error("found no engine and no recorder; name the rings with --ring, or join the group that may read them");
  }
  return directories;
}

int fire_recorders(const cli::Arguments& arguments) {
  const std::string reason = reason_from(arguments);
  int status = 0;
  // One directory's failure must not keep the others from being fired.
  const auto attempt = [&](auto step) {
    try {
      step();
    } catch (const Error& error) {
      log::info(error.what());
      status = 1;
    }
  };
  std::vector<recorder::TriggerCall> calls;
  for (const std::string& directory : directories_to_fire(arguments))
    attempt([&] { calls.emplace_back(directory, reason); });
  std::erase_if(calls, [](const recorder::TriggerCall& call) { return call.recorders() == 0; });
  if (calls.empty() && status == 0) {
    throw Error(
        "the engine has no recorder, so nothing was written; start rdmascope-record.service, or 'rdmascope "
        "record --pre 10s -o FILE'");
  }
  for (recorder::TriggerCall& call : calls) {
    attempt([&] {
      call.await_answers();
      if (!arguments.has("wait")) return;
      for (const std::string& file : call.await_files()) cli::print(printable(file) + '\n');
    });
  }
  return status;
}

}  // namespace

cli::Command trigger_command() {
  return {.name = "trigger",
          .summary = "Fire the flight recorders of an engine",
          .details =
              "Each recorder writes the samples around this moment, with the reason; one that records all the time\n"
              "marks it. Without --ring it fires those of the default engine, and this user's that poll for\n"
              "themselves. It fails if there is none, or if one does not answer.",
          .examples = {"rdmascope trigger --reason 'job 4711: NCCL timeout'", "rdmascope trigger --wait"},
          .groups = cli::kRing,
          .options = {{"reason", "TEXT", "Why, for info, analyze and the report"},
                      {"wait", "", "Wait until the samples are on the disk, and print their files"}},
          .run = fire_recorders};
}

}  // namespace rdmascope::commands
