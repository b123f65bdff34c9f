#include "pmd/devx/counter_set.h"

#include <endian.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/model/catalog.h"

namespace rdmascope::pmd::devx {
namespace {

constexpr Nanos kBondCheckPeriod = kSecond;

/// One value of a reply: eight bytes from `offset`, less the low `shift` bits.
struct Pick {
  std::uint16_t offset;
  std::uint16_t shift;
  std::uint32_t slot;
};

struct Query {
  const Command* command;
  std::vector<Pick> picks;
};

class DevxDriver final : public Driver {
 public:
  DevxDriver(std::shared_ptr<Firmware> firmware, std::vector<Query> queries)
      : firmware_(std::move(firmware)), queries_(std::move(queries)), reply_(query_lag().reply_size()) {
    for (const Query& query : queries_) reply_.resize(std::max(reply_.size(), query.command->reply_size()));
  }

  ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override {
    ReadResult result;
    std::size_t failures = 0;
    Verdict verdict;
    for (const Query& query : queries_) {
      // A command that got no answer may have waited a minute for it, and so would each of the rest.
      if (verdict.answered()) verdict = send(query);
      if (verdict.ok()) [[likely]] {
        decode(query, raw);
        continue;
      }
      for (const Pick& pick : query.picks) errors[pick.slot] = static_cast<std::uint8_t>(verdict.error);
      result.outcome = ++failures < queries_.size() ? Outcome::partial : Outcome::failed;
      result.error = verdict.error;
      // A new survey hands these counters to the next source.
      if (verdict.final()) result.outdated = true;
    }
    if (verdict.disconnected()) result.outcome = Outcome::gone;
    if (verdict.ok() && found_bonded()) result.outdated = true;
    return result;
  }

  [[nodiscard]] std::string explain(ReadResult /*failure*/) const override {
    const Failure failure = last_failure_.load();
    const Verdict verdict{.error = failure.error, .status = failure.status, .syndrome = failure.syndrome};
    return verdict.explain(*queries_.at(failure.query).command);
  }

 private:
  /// More than a ReadResult has room for, but still one word.
  struct alignas(8) Failure {
    std::uint32_t syndrome;
    std::uint16_t error;
    std::uint8_t status;
    std::uint8_t query;
  };
  static_assert(std::atomic<Failure>::is_always_lock_free);

  Verdict send(const Query& query) noexcept {
    const Verdict verdict = firmware_->send(*query.command, reply_.data());
    if (verdict.ok()) [[likely]]
      return verdict;
    const auto index = static_cast<std::uint8_t>(&query - queries_.data());
    last_failure_.store({verdict.syndrome, verdict.error, verdict.status, index});
    if (verdict.final()) firmware_->doubt_probes();
    return verdict;
  }

  /// In switchdev mode a bond can form with no sign in sysfs, and from then on this function counts only a part.
  bool found_bonded() noexcept {
    const Nanos now = monotonic_now();
    if (now < next_bond_check_) [[likely]]
      return false;
    next_bond_check_ = now + kBondCheckPeriod;
    return firmware_->reports_bonds() && firmware_->send(query_lag(), reply_.data()).ok() &&
           get(reply_, kLagState) != 0;
  }

  void decode(const Query& query, std::span<std::uint64_t> raw) const noexcept {
    for (const auto [offset, shift, slot] : query.picks) {
      std::uint64_t word = 0;
      std::memcpy(&word, reply_.data() + offset, sizeof word);  // Some are not aligned.
      raw[slot] = be64toh(word) >> shift;
    }
  }

  std::shared_ptr<Firmware> firmware_;
  std::vector<Query> queries_;
  std::vector<std::uint8_t> reply_;
  Nanos next_bond_check_ = monotonic_now() + kBondCheckPeriod;
  std::atomic<Failure> last_failure_{};
};

}  // namespace

void CounterSet::add(const Command& command, std::span<const Row> rows, std::string_view family, unsigned priority) {
  for (const Row& row : rows) {
    Counter& counter = counters_.emplace_back(catalog::describe(family, fmt::format(fmt::runtime(row.name), priority)));
    counter.bits = row.field.bits;
    counter.refresh_ns = 0;
    places_.push_back({&command, row.field});
  }
}

std::unique_ptr<Driver> CounterSet::open(std::shared_ptr<Firmware> firmware, std::span<const Counter> chosen) const {
  std::vector<Query> queries;
  for (std::uint32_t slot = 0; slot < chosen.size(); ++slot) {
    const auto counter = std::ranges::find(counters_, chosen[slot].name, &Counter::name);
    if (counter == counters_.end()) throw Error(fmt::format("DEVX has no counter '{}' here", chosen[slot].name));
    const auto [command, field] = places_[counter - counters_.begin()];
    auto query = std::ranges::find(queries, command, &Query::command);
    if (query == queries.end()) query = queries.insert(query, {.command = command});
    query->picks.push_back(
        {static_cast<std::uint16_t>(field.bit / 8), static_cast<std::uint16_t>(64 - field.bits), slot});
  }
  return std::make_unique<DevxDriver>(std::move(firmware), std::move(queries));
}

}  // namespace rdmascope::pmd::devx
