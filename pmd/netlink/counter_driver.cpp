#include "pmd/netlink/counter_driver.h"

#include <algorithm>
#include <utility>

namespace rdmascope::pmd::netlink {
namespace {

// The kernel builds such a reply in one buffer of at most 8 KiB.
constexpr std::size_t kReplyBytes = 16384;
constexpr std::size_t kMostEntries = kReplyBytes / (2 * sizeof(nlattr) + sizeof(std::uint32_t));
constexpr std::uint32_t kUnwanted = UINT32_MAX;

std::uint64_t digest_with(std::uint64_t digest, std::string_view name) noexcept {
  return digest + std::hash<std::string_view>{}(name);
}

ReadResult failure(Outcome outcome, int error) noexcept {
  return {.outcome = outcome, .error = static_cast<std::uint16_t>(error)};
}

}  // namespace

Request Target::request() const {
  Request request = request_about(port, RDMA_NLDEV_CMD_STAT_GET);
  if (set) request.add(RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP).add(RDMA_NLDEV_ATTR_STAT_COUNTER_ID, *set);
  return request;
}

std::string explain_failure(int error, bool of_a_set) {
  switch (error) {
    case ENODEV:
      return "the device has been removed";
    case ENOENT:
      return "the counter set has been unbound";
    case EINVAL:
      return "the device's driver failed to read its counters; see the kernel's log";
    case EMSGSIZE:
      return of_a_set ? "the set has more QPs than fit in the kernel's reply, about 200; bind fewer to each set"
                      : "the port has more counters than fit in the kernel's reply; sysfs can read them";
    default:
      return "the kernel did not give the counters: " + errno_text(error);
  }
}

CounterDriver::CounterDriver(Socket socket, const Target& target, std::span<const Counter> chosen)
    : socket_(std::move(socket)),
      request_(target.request()),
      device_request_(device_request(target.port.device)),
      reads_a_set_(target.set.has_value()),
      buffer_(kReplyBytes),
      sightings_(chosen.size()),
      qps_(target.qps) {
  for (std::uint32_t i = 0; i < chosen.size(); ++i) places_.emplace(chosen[i].name, i);
  for (const std::string& name : target.names) names_digest_ = digest_with(names_digest_, name);
  familiar_.reserve(kReplyBytes);
  slots_.reserve(kMostEntries);
  if (reads_a_set_) qps_.reserve(kMostEntries);
}

ReadResult CounterDriver::read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept {
  std::span<std::byte> reply;
  if (const int error = exchange(request_, reply)) return failure(Outcome::failed, error);

  ReadResult result;
  if (!take_values(reply, raw)) [[unlikely]] {
    result = read_unfamiliar(reply, raw);
  }
  if (!all_sighted_ && result.outcome == Outcome::complete) [[unlikely]] {
    for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = sightings_[i] == 1 ? 0 : ENODATA;
    result.outcome = Outcome::partial;
    result.outdated = true;
  }
  return result;
}

/// Returns 0 or an errno. The reply is left in `buffer_`.
int CounterDriver::exchange(Request& request, std::span<std::byte>& reply) noexcept {
  if (const int error = socket_.send(request)) return error;
  const auto* header = reinterpret_cast<const nlmsghdr*>(buffer_.data());
  do {  // A reply is left over only if receiving it failed.
    reply = buffer_;
    if (const int error = socket_.receive(reply)) return error;
  } while (reply.size() >= sizeof *header && header->nlmsg_seq != socket_.seq());
  return 0;
}

/// False, with nothing changed, unless `reply` differs from the familiar one in its values alone.
bool CounterDriver::take_values(std::span<std::byte> reply, std::span<std::uint64_t> raw) noexcept {
  if (reply.size() != familiar_.size() || reply.empty()) return false;
  // Bringing the old reply up to date lets one memcmp check every name, length and type.
  std::byte* const expected = familiar_.data();
  reinterpret_cast<nlmsghdr*>(expected)->nlmsg_seq = socket_.seq();
  for (const Slot slot : slots_) std::memcpy(expected + slot.offset, &reply[slot.offset], sizeof(std::uint64_t));
  if (std::memcmp(expected, reply.data(), reply.size()) != 0) return false;
  for (const Slot slot : slots_) {
    if (slot.counter != kUnwanted) std::memcpy(&raw[slot.counter], &reply[slot.offset], sizeof(std::uint64_t));
  }
  return true;
}

ReadResult CounterDriver::read_unfamiliar(std::span<std::byte> reply, std::span<std::uint64_t> raw) noexcept {
  Bytes rest = reply;
  const Message message = take_message(rest);
  if (!message.payload) return diagnose(message.error != 0 ? message.error : EBADMSG);

  familiar_.clear();
  const std::optional<std::uint64_t> digest = locate_values(Attributes(*message.payload));
  if (!digest) return failure(Outcome::failed, EBADMSG);
  if (reads_a_set_ && !follow_set(Attributes(*message.payload))) return failure(Outcome::gone, ENOENT);
  familiar_.assign(reply.begin(), reply.end());
  if (!take_values(reply, raw)) return failure(Outcome::failed, EBADMSG);
  return {.outdated = std::exchange(names_digest_, *digest) != *digest};
}

/// Matches by name. Returns the digest of all the names, or nothing if the reply is malformed.
std::optional<std::uint64_t> CounterDriver::locate_values(Attributes counters) noexcept {
  slots_.clear();
  std::ranges::fill(sightings_, 0);
  std::uint64_t digest = 0;
  const bool whole = for_each_counter(counters, [&](std::string_view name, Attributes entry) {
    digest = digest_with(digest, name);
    const std::optional<Bytes> value = entry.find(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE);
    if (!value || value->size() != sizeof(std::uint64_t)) return;
    const auto place = places_.find(name);
    const std::uint32_t counter = place == places_.end() ? kUnwanted : place->second;
    if (counter != kUnwanted) sightings_[counter] = sightings_[counter] == 0 ? 1 : 2;
    slots_.push_back({static_cast<std::uint32_t>(value->data() - buffer_.data()), counter});
  });
  all_sighted_ = std::ranges::count(sightings_, 1) == std::ssize(sightings_);
  return whole ? std::optional(digest) : std::nullopt;
}

/// A freed set's number is soon given to another, so this is the same set only while it keeps one of its QPs.
bool CounterDriver::follow_set(Attributes set) noexcept {
  bool same = false;
  for_each_qp(set, [&](std::uint32_t qp) { same = same || std::ranges::count(qps_, qp) != 0; });
  if (!same) return false;
  qps_.clear();
  for_each_qp(set, [&](std::uint32_t qp) { qps_.push_back(qp); });
  return true;
}

ReadResult CounterDriver::diagnose(int error) noexcept {
  if (error == ENOENT && reads_a_set_) return failure(Outcome::gone, ENOENT);
  // A removed device and a failing driver both give EINVAL.
  if (std::span<std::byte> answer; error == EINVAL && exchange(device_request_, answer) == 0) {
    if (Bytes rest = answer; take_message(rest).error == EINVAL) return failure(Outcome::gone, ENODEV);
  }
  return failure(Outcome::failed, error);
}

std::string CounterDriver::explain(ReadResult failure) const {
  if (failure.error == ENODATA) return "it has been switched off";
  return explain_failure(failure.error, reads_a_set_);
}

}  // namespace rdmascope::pmd::netlink
