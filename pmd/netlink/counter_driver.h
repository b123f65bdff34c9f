#pragma once

#include <map>

#include "engine/model/counter.h"
#include "engine/model/driver.h"
#include "pmd/netlink/queries.h"

namespace rdmascope::pmd::netlink {

/// A port's counters, or those of one of its QP sets, as a survey found them.
struct Target {
  PortId port;
  std::vector<std::string> names;
  std::optional<std::uint32_t> set;
  std::vector<std::uint32_t> qps;  ///< Those bound to the set.

  [[nodiscard]] Request request() const;
};

/// A failed request for counters in words, with the remedy.
[[nodiscard]] std::string explain_failure(int error, bool of_a_set);

/// One send and one receive a read. Values have names but no fixed places, so it remembers the last reply:
/// the next needs no parsing if only its values differ, and any other is matched by name.
class CounterDriver final : public Driver {
 public:
  CounterDriver(Socket socket, const Target& target, std::span<const Counter> chosen);

  [[nodiscard]] ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override;
  [[nodiscard]] std::string explain(ReadResult failure) const override;

 private:
  struct Slot {
    std::uint32_t offset;   ///< Of a value in the reply.
    std::uint32_t counter;  ///< Its place among the chosen, or kUnwanted.
  };

  [[nodiscard]] int exchange(Request& request, std::span<std::byte>& reply) noexcept;
  [[nodiscard]] bool take_values(std::span<std::byte> reply, std::span<std::uint64_t> raw) noexcept;
  [[nodiscard]] ReadResult read_unfamiliar(std::span<std::byte> reply, std::span<std::uint64_t> raw) noexcept;
  [[nodiscard]] std::optional<std::uint64_t> locate_values(Attributes counters) noexcept;
  [[nodiscard]] bool follow_set(Attributes set) noexcept;
  [[nodiscard]] ReadResult diagnose(int error) noexcept;

  Socket socket_;
  Request request_;
  Request device_request_;
  const bool reads_a_set_;
  std::map<std::string, std::uint32_t, std::less<>> places_;

  // All of these keep the capacity that they start with.
  std::vector<std::byte> buffer_;
  std::vector<std::byte> familiar_;  ///< Empty until a reply has been understood.
  std::vector<Slot> slots_;
  std::vector<std::uint8_t> sightings_;  ///< How often each chosen name is in the reply, up to 2. Only 1 will do.
  std::vector<std::uint32_t> qps_;
  bool all_sighted_ = true;
  std::uint64_t names_digest_ = 0;
};

}  // namespace rdmascope::pmd::netlink
