// busy_fleet DIRECTORY HOSTS FRAMES: writes a capture for each host of eight busy ports, and prints the ports' times
// and bytes as CSV.
#include <fmt/core.h>

#include <cstdlib>

#include "bench/busy_port.h"
#include "engine/capture/writer.h"

int main(int count, char** arguments) try {
  using namespace rdmascope;
  using bench::BusyPort;
  constexpr unsigned kRails = 8;
  constexpr std::size_t kFramesAtOnce = 1000;
  if (count != 4) return 2;
  const std::size_t frames = std::stoul(arguments[3]);
  std::puts("port,time_ns,rx_bytes,tx_bytes");
  for (unsigned host = 0; host < std::stoul(arguments[2]); ++host) {
    const std::string name = fmt::format("gpu{:04}", host);
    capture::Writer writer(fmt::format("{}/{}.rsc", arguments[1], name), capture::Existing::replace);
    std::vector<BusyPort> ports;
    for (unsigned rail = 0; rail < kRails; ++rail) {
      const BusyPort& port = ports.emplace_back(name, rail, 250 * kMicrosecond, frames, host * kRails + rail);
      writer.begin_stream(rail, port.schema);
      for (std::size_t frame = 0; frame < frames; ++frame) {
        const std::uint64_t* values = &port.values[frame * BusyPort::kCounters];
        fmt::print("{},{},{},{}\n", host * kRails + rail, port.headers[frame].time_ns, values[BusyPort::rx_bytes],
                   values[BusyPort::tx_bytes]);
      }
    }
    for (std::size_t first = 0; first < frames; first += kFramesAtOnce) {
      for (unsigned rail = 0; rail < kRails; ++rail) writer.frames(rail, ports[rail].block(first, kFramesAtOnce));
    }
    writer.close();
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
