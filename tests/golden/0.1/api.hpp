// Every name of this version's rdmascope.hpp, as a program would use it. It is compiled and never run.
#include <rdmascope.hpp>

inline std::uint64_t use_streams() {
  using rdmascope::client::Streams;
  const Streams streams("rings");
  std::uint64_t sum = Streams().size() + streams[0]->counter_count;
  for (const rdmascope_stream* stream : streams) sum += stream->counter_count;
  return sum;
}

inline std::uint64_t use_frame(const rdmascope::client::Frame& frame, const rdmascope_role& role) {
  const rdmascope_frame& header = frame;
  const rdmascope_pma* pma = frame.pma;
  return header.seq + frame.values[0] + frame.value_flags[0] + pma->known + frame.total(role) + frame.flags_of(role);
}

inline std::uint64_t use_reader(std::chrono::seconds timeout) try {
  using rdmascope::client::Reader;
  using rdmascope::client::Waiting;
  Reader reader("rings", "mlx5_0/1/sysfs");
  const rdmascope_reader* handle = Reader("", "mlx5_0/1/sysfs", RDMASCOPE_FROM_OLDEST).get();
  const rdmascope_stream& stream = reader.stream();
  const rdmascope_role& role = reader.role("rx_bytes");
  const rdmascope_writer writer = reader.writer();
  std::uint64_t sum = stream.counter_count + writer.published + reader.origins()[reader.counter("np_cnp_sent")];
  for (const auto& frame : reader.burst()) sum += use_frame(frame, role);
  sum += reader.burst(8).size() + use_frame(*reader.next(), role) + use_frame(*reader.latest(), role);
  const bool arrived = reader.wait(timeout) || reader.wait(timeout, Waiting::sleep) ||
                       reader.wait(timeout, Waiting::spin) || reader.follow(timeout);
  return arrived && handle != nullptr ? sum : 0;
} catch (const rdmascope::client::Ended& ended) {
  const rdmascope::client::Error& error = ended;
  const std::runtime_error& standard = error;
  return error.code() + std::string(standard.what()).size();
}
