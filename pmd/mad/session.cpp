#include "pmd/mad/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "engine/base/error.h"
#include "pmd/mad/umad.h"

namespace rdmascope::pmd::mad {
namespace {

// A switch answers from one small processor with a short queue.
constexpr int kRequestsToANode = 32;
constexpr int kRequestsInAll = 128;

constexpr std::uint32_t kGeneralServicesKey = 0x80010000;
// Another thread may take the reply that this one is waiting for, and nothing would wake it then.
constexpr Nanos kLongestWait = 2 * kMillisecond;
constexpr Nanos kShortNap = 50 * kMicrosecond;
constexpr Nanos kCatchUpPeriod = 200 * kMicrosecond;
constexpr Nanos kLongestFarewell = 100 * kMillisecond;

// Omni-Path's. The kernel keeps a reply that does not fit at the head of its queue, where it would block all others.
constexpr int kLongestReply = 2048;

/// A MAD behind libibumad's header, whose size is known only once a port is open.
template <std::size_t kRoom>
struct Envelope {
  alignas(ib_user_mad_t) std::array<std::uint8_t, sizeof(ib_user_mad_t) + kRoom> bytes{};

  void* umad() noexcept { return bytes.data(); }
};

/// Why a call that was made with errno at 0 gave a negative `result`. That is only a rough code if a system call
/// failed.
int cause_of(int result) noexcept { return errno != 0 ? errno : -result; }

}  // namespace

Session::Session(const std::string& device, std::uint32_t port) : umad_(load_umad()), window_(kRequestsInAll) {
  const int number = static_cast<int>(port);
  // Asked first, since umad_open_port() would print a warning of its own.
  std::array<char, PATH_MAX> path{};
  if (umad_.umad_get_issm_path(device.c_str(), number, path.data(), static_cast<int>(path.size())) < 0) {
    throw Error(fmt::format("{}/{} has no MAD device; run `modprobe ib_umad`", device, port));
  }
  errno = 0;
  fd_ = umad_.umad_open_port(device.c_str(), number);
  if (const int error = cause_of(fd_); fd_ < 0) {
    throw Error(
        fmt::format("cannot open the MAD device of {}/{}: {}; run as root, and in a container pass it /dev/infiniband",
                    device, port, errno_text(error)));
  }
  errno = 0;
  performance_agent_ = umad_.umad_register(fd_, static_cast<int>(Class::performance), 1, 0, nullptr);
  if (const int error = cause_of(performance_agent_); performance_agent_ < 0) {
    umad_.umad_close_port(fd_);
    throw Error(
        fmt::format("{}/{} does not allow performance management MADs: {}; see the kernel's log, or read "
                    "this host's own ports with --source sysfs",
                    device, port, errno_text(error)));
  }
}

Session::~Session() {
  // The kernel would drop replies to a closed port, but a fabric simulator's library crashes on them.
  const Nanos deadline = monotonic_now() + kLongestFarewell;
  while (unanswered_ > 0 && !dead() && monotonic_now() < deadline) wait(deadline);
  umad_.umad_close_port(fd_);
}

Mailbox& Session::take_mailbox() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty()) {
    const auto index = static_cast<std::uint32_t>(mailboxes_.size());
    if (index == kMailboxes)
      throw Error(fmt::format("more than {} MAD requests are open; name fewer ports", kMailboxes));
    Mailbox* mailbox = mailboxes_.emplace_back(std::make_unique<Mailbox>()).get();
    mailbox->transaction = index;
    spare_.reserve(mailboxes_.capacity());                        // So that return_mailbox() cannot fail.
    directory_[index].store(mailbox, std::memory_order_release);  // Pairs with the acquire in deliver().
    return *mailbox;
  }
  Mailbox* mailbox = spare_.back();
  spare_.pop_back();
  return *mailbox;
}

void Session::return_mailbox(Mailbox& mailbox) {
  const std::lock_guard lock(mutex_);
  spare_.push_back(&mailbox);
}

Window& Session::window_of(std::uint16_t lid) {
  const std::lock_guard lock(mutex_);
  return node_windows_.try_emplace(lid, kRequestsToANode).first->second;
}

bool Session::allow_subnet_queries() {
  const std::lock_guard lock(mutex_);
  if (subnet_agent_ < 0) subnet_agent_ = umad_.umad_register(fd_, static_cast<int>(Class::subnet), 1, 0, nullptr);
  return subnet_agent_ >= 0;
}

bool Session::enter(Window& node) noexcept {
  if (!node.enter()) return false;
  if (window_.enter()) return true;
  node.leave();
  return false;
}

void Session::leave(Window& node) noexcept {
  node.leave();
  window_.leave();
  window_opened_.store(true, std::memory_order_relaxed);
}

int Session::send(const Question& question, Mailbox& mailbox) noexcept {
  // Generation 0 is skipped: its IDs could be taken for a mailbox's other states.
  do {
    mailbox.transaction += kMailboxes;
  } while (mailbox.transaction < kMailboxes);

  const bool subnet = question.attribute.management_class == Class::subnet;
  const Mad mad = encode_get(question, mailbox.transaction);
  Envelope<kMadBytes> envelope;
  std::memcpy(umad_.umad_get_mad(envelope.umad()), mad.data(), mad.size());
  umad_.umad_set_addr(envelope.umad(), question.target.lid, subnet ? 0 : 1, 0,
                      subnet ? 0 : static_cast<int>(kGeneralServicesKey));

  // The owner has finished with the last reply. Pairs with the acquire in deliver().
  mailbox.state.store(mailbox.transaction, std::memory_order_release);
  errno = 0;
  const int result = umad_.umad_send(fd_, subnet ? subnet_agent_ : performance_agent_, envelope.umad(), kMadBytes,
                                     kReplyTimeout / kMillisecond, 0);
  if (result >= 0) {
    ++unanswered_;
    return 0;
  }
  const int error = cause_of(result);
  receive();  // Finds out whether the device has gone.
  return error;
}

void Session::catch_up(Nanos now) noexcept {
  if (now - received_at_.load(std::memory_order_relaxed) > kCatchUpPeriod) receive();
}

void Session::wait(Nanos deadline) noexcept {
  const bool window_opened = window_opened_.exchange(false, std::memory_order_relaxed);
  if (receive() || window_opened || dead()) return;
  const Nanos left = std::min(deadline - monotonic_now(), kLongestWait);
  if (left <= 0) return;
  // umad_poll() counts in milliseconds, and to round up would make another port miss its deadline.
  if (left < kMillisecond) {
    sleep_for(std::min(left, kShortNap));
  } else if (umad_.umad_poll(fd_, static_cast<int>(left / kMillisecond)) != 0) {
    return;
  }
  receive();
}

bool Session::receive() noexcept {
  bool any = false;
  Envelope<kLongestReply> envelope;
  // Bounded, so that a flood of replies cannot hold the thread.
  for (int i = 0; i < 2 * kRequestsInAll; ++i) {
    int length = kLongestReply;
    if (umad_.umad_recv(fd_, envelope.umad(), &length, 0) < 0) {
      if (errno == EIO || errno == ENODEV) dead_.store(true, std::memory_order_relaxed);
      break;
    }
    any = true;
    --unanswered_;
    Mad reply;
    std::memcpy(reply.data(), umad_.umad_get_mad(envelope.umad()), reply.size());
    if (length >= static_cast<int>(kHeaderBytes)) deliver(reply, length, umad_.umad_status(envelope.umad()));
  }
  received_at_.store(monotonic_now(), std::memory_order_relaxed);
  return any;
}

void Session::deliver(const Mad& reply, std::size_t length, int error) noexcept {
  std::uint32_t transaction = transaction_of(reply);
  Mailbox* mailbox = directory_[transaction % kMailboxes].load(std::memory_order_acquire);
  if (mailbox == nullptr || transaction < kMailboxes) return;
  if (!mailbox->state.compare_exchange_strong(transaction, Mailbox::kFilling, std::memory_order_acquire)) return;
  mailbox->error = error;
  mailbox->length = length;
  mailbox->reply = reply;
  mailbox->state.store(Mailbox::kFull, std::memory_order_release);  // Pairs with the acquires in Request.
}

}  // namespace rdmascope::pmd::mad
