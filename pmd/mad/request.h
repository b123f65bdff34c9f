#pragma once

#include <memory>
#include <string>

#include "pmd/mad/session.h"

namespace rdmascope::pmd::mad {

/// One question, which can be put again and again. It belongs to one thread at a time, and never blocks.
class Request {
 public:
  enum class Stage : std::uint8_t { queued, pending, done };

  /// `session` must outlive it.
  Request(Session& session, Question question);
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request();

  /// Sends it if the windows have room, and looks for its reply. Once done it stays so until ask_again().
  Stage advance(Nanos now) noexcept;
  void ask_again() noexcept { stage_ = Stage::queued; }

  [[nodiscard]] const Question& question() const noexcept { return question_; }
  // Valid once it is done; the reply only if there is no error.
  [[nodiscard]] Verdict verdict() const noexcept { return verdict_; }
  [[nodiscard]] const Mad& reply() const noexcept { return mailbox_.reply; }

 private:
  [[nodiscard]] bool withdraw() noexcept;
  void leave_windows() noexcept;
  void finish(Verdict verdict) noexcept;

  Session& session_;
  Question question_;
  Window& node_window_;
  Mailbox& mailbox_;
  Stage stage_ = Stage::queued;
  bool in_windows_ = false;
  Nanos sent_at_ = 0;
  Verdict verdict_;
};

/// A failed request in words, with the remedy.
[[nodiscard]] std::string explain_failure(std::uint16_t lid, Verdict verdict);

}  // namespace rdmascope::pmd::mad
