#include "engine/plan/inventory.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/base/quantity.h"

namespace rdmascope::plan {
namespace {

std::string silence(Nanos patience) {
  return "no answer within " + format_duration(patience) + "; look for firmware errors in dmesg";
}

Survey refused(std::string reason) { return {.refusals = {{.reason = std::move(reason), .transient = true}}}; }

}  // namespace

Examiner::Examiner(std::vector<std::shared_ptr<Source>> sources, Nanos patience, std::function<bool()> cancelled)
    : patience_(patience), cancelled_(std::move(cancelled)) {
  for (auto& source : sources) inquiries_.push_back({.source = std::move(source)});
}

Device Examiner::describe(const Found& found) {
  if (described_ != found) describing_.reset();
  const bool asked_before = describing_.has_value();
  if (!asked_before) {
    described_ = found;
    describing_.emplace("describe", [found] { return found.discovery->describe(found.presence); });
  }
  if (!describing_->wait_until(asked_before ? 0 : monotonic_now() + patience_, cancelled_))
    throw Error(silence(patience_));
  return std::exchange(describing_, std::nullopt)->take();
}

std::vector<SourceSurvey> Examiner::survey(const Device& device) {
  const Nanos deadline = monotonic_now() + patience_;
  std::vector<Nanos> deadlines;
  for (Inquiry& inquiry : inquiries_) {
    if (inquiry.asked_about.instance != device.instance || inquiry.asked_about.name != device.name) {
      inquiry = {.source = inquiry.source};
    }
    if (inquiry.errand && inquiry.errand->done() && inquiry.asked_about != device) inquiry.errand.reset();
    deadlines.push_back(inquiry.errand ? 0 : deadline);
    const bool stands = !std::exchange(inquiry.doubted, false) && inquiry.last_answer && inquiry.asked_about == device;
    if (inquiry.errand || stands) continue;
    inquiry.asked_about = device;
    inquiry.errand.emplace("survey", [source = inquiry.source, device] { return source->survey(device); });
  }
  std::vector<SourceSurvey> surveys;
  for (std::size_t i = 0; i < inquiries_.size(); ++i) {
    surveys.push_back({std::string(inquiries_[i].source->name()), collect(inquiries_[i], deadlines[i])});
  }
  return surveys;
}

void Examiner::doubt_answers() {
  for (Inquiry& inquiry : inquiries_) inquiry.doubted = true;
}

Survey Examiner::collect(Inquiry& inquiry, Nanos deadline) {
  if (!inquiry.errand) return *inquiry.last_answer;
  // While a source is stuck its streams stay, so that readers see them stall rather than vanish.
  if (!inquiry.errand->wait_until(deadline, cancelled_))
    return inquiry.last_answer.value_or(refused(silence(patience_)));
  try {
    inquiry.last_answer = std::exchange(inquiry.errand, std::nullopt)->take();
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    inquiry.last_answer = refused(error.what());
  }
  return *inquiry.last_answer;
}

bool Examiner::awaits_answer() const {
  return describing_ ||
         std::ranges::any_of(inquiries_, [](const Inquiry& inquiry) { return inquiry.errand.has_value(); });
}

bool Examiner::has_late_answer() const {
  return (describing_ && describing_->done()) || std::ranges::any_of(inquiries_, [](const Inquiry& inquiry) {
           return inquiry.errand && inquiry.errand->done();
         });
}

bool Examiner::has_transient_refusal() const {
  return std::ranges::any_of(inquiries_, [](const Inquiry& inquiry) {
    return !inquiry.errand && inquiry.last_answer &&
           std::ranges::any_of(inquiry.last_answer->refusals, &Refusal::transient);
  });
}

std::vector<Examined> take_inventory(const Backends& backends, const Selection& selection) {
  constexpr Nanos kPatience = 10 * kSecond;
  const std::vector<Found> found = Census(backends.discoveries).take();
  check_selection(selection, found);
  std::vector<Errand<Examined>> errands;
  for (const Found& device : found) {
    if (!selection.wants(device.presence)) continue;
    errands.emplace_back("examine", [device, sources = backends.sources] {
      Examiner examiner(sources, kPatience);
      Examined examined;
      try {
        examined.device = examiner.describe(device);
      } catch (const Error& error) {
        static_cast<Presence&>(examined.device) = device.presence;
        examined.failure = error.what();
        return examined;
      }
      examined.surveys = examiner.survey(examined.device);
      return examined;
    });
  }
  std::vector<Examined> inventory;
  for (auto& errand : errands) {
    if (errand.wait_until(std::numeric_limits<Nanos>::max())) inventory.push_back(errand.take());
  }
  return inventory;
}

}  // namespace rdmascope::plan
