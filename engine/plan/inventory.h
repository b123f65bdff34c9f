#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/thread.h"
#include "engine/plan/census.h"

namespace rdmascope::plan {

struct SourceSurvey {
  std::string source;
  Survey survey;
};

/// A device and what each source can read of it.
struct Examined {
  Device device;                      ///< Only its presence is known if `failure` is set.
  std::vector<SourceSurvey> surveys;  ///< The cheapest source first.
  std::string failure;                ///< Why it could not be described.
};

/// Puts questions to one device, and gives up on those that it does not answer in time. A question that is still out is
/// not asked again, so a device that hangs costs one thread a source.
class Examiner {
 public:
  Examiner(std::vector<std::shared_ptr<Source>> sources, Nanos patience, std::function<bool()> cancelled = {});

  /// Throws an Error if the device has gone or does not answer.
  [[nodiscard]] Device describe(const Found& found);
  /// A source that fails or does not answer has a transient refusal. Passes on a UsageError. An answer about the same
  /// device stands until doubt_answers().
  [[nodiscard]] std::vector<SourceSurvey> survey(const Device& device);
  void doubt_answers();

  [[nodiscard]] bool awaits_answer() const;
  /// Whether a question that it gave up on has been answered since.
  [[nodiscard]] bool has_late_answer() const;
  /// Whether a source that has answered might answer better if it were asked again.
  [[nodiscard]] bool has_transient_refusal() const;

 private:
  struct Inquiry {
    std::shared_ptr<Source> source;
    std::optional<Errand<Survey>> errand;
    Device asked_about;
    std::optional<Survey> last_answer;
    bool doubted = true;
  };

  Survey collect(Inquiry& inquiry, Nanos deadline);

  std::vector<Inquiry> inquiries_;
  std::optional<Errand<Device>> describing_;
  Found described_;
  Nanos patience_;
  std::function<bool()> cancelled_;
};

/// Examines every selected device, all at once. Throws a UsageError if a pattern matches no device.
[[nodiscard]] std::vector<Examined> take_inventory(const Backends& backends, const Selection& selection);

}  // namespace rdmascope::plan
