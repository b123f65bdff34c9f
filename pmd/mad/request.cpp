#include "pmd/mad/request.h"

#include <fmt/core.h>
#include <sched.h>

#include <utility>

#include "engine/base/error.h"

namespace rdmascope::pmd::mad {
namespace {

// By now a request is more likely lost than queued at its node. It gives up its place, so that silent ports cannot fill
// the windows and hold up the others.
constexpr Nanos kOverdue = 10 * kMillisecond;
// In case even the kernel's notice of a timeout never comes.
constexpr Nanos kHopeless = kReplyTimeout + 100 * kMillisecond;

}  // namespace

Request::Request(Session& session, Question question)
    : session_(session),
      question_(question),
      node_window_(session.window_of(question.target.lid)),
      mailbox_(session.take_mailbox()) {}

Request::~Request() {
  while (!withdraw()) ::sched_yield();
  leave_windows();
  session_.return_mailbox(mailbox_);
}

Request::Stage Request::advance(Nanos now) noexcept {
  if (stage_ == Stage::queued && session_.enter(node_window_)) {
    in_windows_ = true;
    stage_ = Stage::pending;
    sent_at_ = now;
    if (const int error = session_.send(question_, mailbox_); error != 0 && withdraw()) finish({.error = error});
  } else if (stage_ == Stage::pending) {
    // Pairs with the release in Session::deliver().
    if (mailbox_.state.load(std::memory_order_acquire) == Mailbox::kFull) {
      finish(mailbox_.error != 0 ? Verdict{.error = mailbox_.error}
                                 : check_reply(question_, mailbox_.reply, mailbox_.length));
    } else if ((now - sent_at_ > kHopeless || session_.dead()) && withdraw()) {
      finish({.error = ETIMEDOUT});
    } else if (now - sent_at_ > kOverdue) {
      leave_windows();
    }
  }
  return stage_;
}

/// Makes sure that no reply will be delivered. False if one is being delivered at this moment.
bool Request::withdraw() noexcept {
  std::uint32_t state = mailbox_.state.load(std::memory_order_relaxed);
  // Pairs with the release in Session::deliver(), whose writes must be over before the mailbox is used again.
  return state != Mailbox::kFilling &&
         mailbox_.state.compare_exchange_strong(state, Mailbox::kIdle, std::memory_order_acquire);
}

void Request::leave_windows() noexcept {
  if (std::exchange(in_windows_, false)) session_.leave(node_window_);
}

void Request::finish(Verdict verdict) noexcept {
  verdict_ = verdict;
  stage_ = Stage::done;
  leave_windows();
}

std::string explain_failure(std::uint16_t lid, Verdict verdict) {
  switch (verdict.error) {
    case ETIMEDOUT:
      return fmt::format("LID {} does not answer; check with `ibnetdiscover` that it exists and that its link is up",
                         lid);
    case kNodeRefuses:
      return fmt::format("LID {} refuses the query: {} (MAD status {:#x})", lid, status_text(verdict.status),
                         verdict.status);
    case EPROTO:
      return fmt::format("LID {} sent a reply that does not fit the query", lid);
    default:
      return fmt::format("cannot send a MAD to LID {}: {}", lid, errno_text(verdict.error));
  }
}

}  // namespace rdmascope::pmd::mad
