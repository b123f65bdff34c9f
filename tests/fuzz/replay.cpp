// replay TARGET < INPUT: runs one input with no fuzzer, and prints whether it was taken or refused.
#include "tests/fuzz/targets.h"

int main(int argc, char** argv) {
  const rdmascope::fuzz::Target& target = rdmascope::fuzz::target_named(argc == 2 ? argv[1] : "");
  std::string input;
  for (int byte = 0; (byte = std::getchar()) != EOF;) input += static_cast<char>(byte);
  std::puts(target.run(input) ? "taken" : "refused");
}
