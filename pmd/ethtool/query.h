#pragma once

#include <libmnl/libmnl.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "engine/base/fd.h"

namespace rdmascope::pmd::ethtool {

/// A netlink attribute's payload, or a run of attributes.
using Payload = std::span<const std::byte>;

/// Calls `visit` with the payload of each attribute of `type`.
void each_attribute(Payload run, unsigned type, auto visit) {
  while (mnl_attr_ok(reinterpret_cast<const nlattr*>(run.data()), static_cast<int>(run.size()))) {
    const auto* attribute = reinterpret_cast<const nlattr*>(run.data());
    if (mnl_attr_get_type(attribute) == type) visit(run.first(attribute->nla_len).subspan(sizeof(nlattr)));
    run = run.subspan(std::min<std::size_t>(MNL_ALIGN(attribute->nla_len), run.size()));
  }
}

/// Empty if there is none.
[[nodiscard]] inline Payload find_attribute(Payload run, unsigned type) noexcept {
  Payload found;
  each_attribute(run, type, [&](Payload payload) { found = payload; });
  return found;
}

/// The value at the front of a payload, if that is long enough.
template <class Plain>
[[nodiscard]] std::optional<Plain> value_in(Payload payload) noexcept {
  if (payload.size() < sizeof(Plain)) return std::nullopt;
  Plain value;
  std::memcpy(&value, payload.data(), sizeof value);
  return value;
}

/// One question to the kernel about a netdev, which can be asked again without allocating.
class Query {
 public:
  /// `header` is that of the family: it follows netlink's own, in the request and in the reply.
  template <class Header>
  Query(int protocol, std::uint16_t type, const Header& header) : Query(protocol, type, &header, sizeof header) {}

  /// To add attributes to.
  [[nodiscard]] nlmsghdr* request() noexcept { return reinterpret_cast<nlmsghdr*>(request_.data()); }

  /// Returns 0 or an errno. The kernel, and so the device's firmware, does the work inside this call.
  [[nodiscard]] int ask() noexcept;
  /// The attributes of the last answer; none if it failed.
  [[nodiscard]] Payload reply() const noexcept { return std::span(reply_).subspan(start_, length_); }

 private:
  Query(int protocol, std::uint16_t type, const void* header, std::size_t header_size);

  Fd socket_;
  int socket_error_;
  std::size_t start_;
  std::size_t length_ = 0;
  alignas(nlmsghdr) std::array<std::byte, 128> request_{};
  alignas(nlmsghdr) std::array<std::byte, 8192> reply_{};
};

}  // namespace rdmascope::pmd::ethtool
