#include <cstdio>
#include <string_view>
#include <utility>

#include "apps/packaging/describe/describe.h"

int main(int argc, char** argv) {
  using namespace rdmascope::describe;
  constexpr std::pair<std::string_view, std::string (*)()> kPages[] = {{"man", man_page},
                                                                       {"bash", bash_completion},
                                                                       {"commands", command_reference},
                                                                       {"counter-reference", counter_reference}};
  for (const auto& [name, make] : kPages) {
    if (argc == 2 && name == argv[1]) return std::fputs(make().c_str(), stdout) < 0 || std::fflush(stdout) != 0 ? 1 : 0;
  }
  std::fputs("usage: describe man|bash|commands|counter-reference\n", stderr);
  return 2;
}
