#include "pmd/mad/pma_driver.h"

#include <algorithm>
#include <atomic>

#include "engine/model/catalog.h"
#include "pmd/mad/request.h"

namespace rdmascope::pmd::mad {
namespace {

class PmaDriver final : public Driver {
 public:
  PmaDriver(std::shared_ptr<Session> session, Target target, Capabilities capabilities, std::span<const Counter> chosen)
      : session_(std::move(session)), lid_(target.lid) {
    const std::vector<Location> locations = locate_counters(capabilities);
    for (const Counter& counter : chosen) {
      const auto location = std::ranges::find(locations, counter.name, &Location::counter);
      if (location == locations.end()) throw Error("the node has no counter '" + counter.name + "'");
      sources_.push_back({&request_for({location->attribute, target}), location->field});
    }
  }

  ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override {
    const Nanos now = monotonic_now();
    if (started_) session_->catch_up(now);
    bool done = true;
    for (const auto& request : requests_) {
      const Request::Stage stage = request->advance(now);
      started_ |= stage != Request::Stage::queued;
      done &= stage == Request::Stage::done;
    }
    if (!done) return {.outcome = started_ ? Outcome::pending : Outcome::queued};

    started_ = false;
    for (const auto& request : requests_) request->ask_again();
    return decode(raw, errors);
  }

  void wait(Nanos deadline) noexcept override { session_->wait(deadline); }

  [[nodiscard]] std::string explain(ReadResult failure) const override {
    if (failure.outcome == Outcome::gone) return "the local port has been removed";
    return explain_failure(lid_, {failure.error, refusal_status_.load(std::memory_order_relaxed)});
  }

 private:
  struct FieldSource {
    const Request* request;
    Field field;
  };

  Request& request_for(const Question& question) {
    for (const auto& request : requests_) {
      if (request->question().attribute == question.attribute) return *request;
    }
    return *requests_.emplace_back(std::make_unique<Request>(*session_, question));
  }

  ReadResult decode(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept {
    int error = 0;
    std::size_t failed = 0;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const auto& [request, field] = sources_[i];
      if (request->verdict().error == 0) {
        raw[i] = extract(request->reply(), field);
      } else {
        error = request->verdict().error;
        errors[i] = static_cast<std::uint8_t>(std::clamp(error, 1, UINT8_MAX));
        if (error == kNodeRefuses) refusal_status_.store(request->verdict().status, std::memory_order_relaxed);
        ++failed;
      }
    }
    if (failed == 0) return {};
    const Outcome total = session_->dead() ? Outcome::gone : Outcome::failed;
    return {.outcome = failed < sources_.size() ? Outcome::partial : total, .error = static_cast<std::uint16_t>(error)};
  }

  std::shared_ptr<Session> session_;
  std::uint16_t lid_;
  std::vector<std::unique_ptr<Request>> requests_;
  std::vector<FieldSource> sources_;
  bool started_ = false;
  std::atomic<std::uint16_t> refusal_status_ = 0;  ///< The last. A counter's errno has no room for it.
};

}  // namespace

std::vector<Counter> pma_counters(Capabilities capabilities) {
  std::vector<Counter> counters;
  for (const Location& location : locate_counters(capabilities)) {
    counters.emplace_back(catalog::describe("ib_pma", location.counter)).bits = location.field.bits;
  }
  return counters;
}

std::unique_ptr<Driver> open_pma_driver(std::shared_ptr<Session> session, Target target, Capabilities capabilities,
                                        std::span<const Counter> chosen) {
  return std::make_unique<PmaDriver>(std::move(session), target, capabilities, chosen);
}

}  // namespace rdmascope::pmd::mad
