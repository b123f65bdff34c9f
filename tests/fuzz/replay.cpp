// replay TARGET < INPUT: runs one input with no fuzzer, and prints whether it was taken or refused.
#include <map>

#include "tests/fuzz/targets.h"

int main(int argc, char** argv) {
  using namespace rdmascope::fuzz;
  const std::map<std::string_view, bool (*)(std::string_view)> targets{
      {"capture", capture_target}, {"csv", csv_target},         {"frames", frames_target}, {"mad", mad_target},
      {"netlink", netlink_target}, {"ring", ring_target},       {"schema", schema_target}, {"sysfs", sysfs_target},
      {"trace", trace_target},     {"trigger", trigger_target},
  };
  const auto target = targets.find(argc == 2 ? argv[1] : "");
  if (target == targets.end()) {
    std::fputs("usage: replay TARGET < INPUT\n", stderr);
    return 2;
  }
  std::string input;
  for (int byte = 0; (byte = std::getchar()) != EOF;) input += static_cast<char>(byte);
  std::puts(target->second(input) ? "taken" : "refused");
}
