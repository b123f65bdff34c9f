#include "pmd/mlx5/counter_set.h"

#include <endian.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/model/catalog.h"

namespace rdmascope::pmd::mlx5 {
namespace {

/// One value of a reply: eight bytes from `offset`, less the low `shift` bits.
struct Pick {
  std::uint16_t offset;
  std::uint16_t shift;
  std::uint32_t slot;
};

struct Query {
  std::shared_ptr<Channel> channel;
  const Command* command;
  std::vector<Pick> picks;
};

class CommandDriver final : public Driver {
 public:
  explicit CommandDriver(std::vector<Query> queries) : queries_(std::move(queries)) {
    for (const Query& query : queries_) reply_.resize(std::max(reply_.size(), query.command->reply_size()));
  }

  ReadResult read(std::span<std::uint64_t> raw, std::span<std::uint8_t> errors) noexcept override {
    ReadResult result;
    std::size_t failures = 0;
    Status status;
    for (const Query& query : queries_) {
      // A command that got no answer may have waited a minute for it, and so would each of the rest.
      if (status.answered() || status.final()) status = send(query);
      if (status.ok()) [[likely]] {
        decode(query, raw);
        continue;
      }
      for (const Pick& pick : query.picks) errors[pick.slot] = static_cast<std::uint8_t>(status.error);
      result.outcome = ++failures < queries_.size() ? Outcome::partial : Outcome::failed;
      result.error = status.error;
      // A new survey opens another channel, or hands these counters to the next source.
      if (status.final()) result.outdated = true;
    }
    if (result.outcome == Outcome::failed && status.may_be_disconnected()) result.outcome = Outcome::gone;
    return result;
  }

  [[nodiscard]] std::string explain(ReadResult /*failure*/) const override {
    const Failure failure = last_failure_.load();
    const Query& query = queries_.at(failure.query);
    return Status{failure.error, failure.code, failure.syndrome}.explain(*query.command, query.channel->route());
  }

 private:
  /// More than a ReadResult has room for, but still one word.
  struct alignas(8) Failure {
    std::uint32_t syndrome;
    std::uint16_t error;
    std::uint8_t code;
    std::uint8_t query;
  };
  static_assert(std::atomic<Failure>::is_always_lock_free);

  Status send(const Query& query) noexcept {
    const Status status = query.channel->send(*query.command, reply_.data());
    if (status.ok()) [[likely]]
      return status;
    const auto index = static_cast<std::uint8_t>(&query - queries_.data());
    last_failure_.store({status.syndrome, status.error, status.code, index});
    if (status.final()) query.channel->doubt_probes();
    return status;
  }

  void decode(const Query& query, std::span<std::uint64_t> raw) const noexcept {
    for (const auto [offset, shift, slot] : query.picks) {
      std::uint64_t word = 0;
      std::memcpy(&word, reply_.data() + offset, sizeof word);  // Some are not aligned.
      raw[slot] = be64toh(word) >> shift;
    }
  }

  std::vector<Query> queries_;
  std::vector<std::uint8_t> reply_;
  std::atomic<Failure> last_failure_{};
};

}  // namespace

void CounterSet::add(const std::shared_ptr<Channel>& channel, const Command& command, std::span<const Row> rows,
                     unsigned priority, Summand summand) {
  for (const Row& row : rows) {
    Counter& counter =
        counters_.emplace_back(catalog::describe("mlx5_core", fmt::format(fmt::runtime(row.name), priority)));
    counter.bits = row.field.bits;
    if (summand == Summand::partial) counter.rank = kPartialRank;
    places_.push_back({channel, &command, row.field});
  }
}

bool CounterSet::uses(Route route) const {
  return std::ranges::any_of(places_, [&](const Place& place) { return place.channel->route() == route; });
}

std::unique_ptr<Driver> CounterSet::open(std::span<const Counter> chosen) const {
  std::vector<Query> queries;
  for (std::uint32_t slot = 0; slot < chosen.size(); ++slot) {
    const auto counter = std::ranges::find(counters_, chosen[slot].name, &Counter::name);
    if (counter == counters_.end())
      throw Error(fmt::format("the firmware has no counter '{}' here", chosen[slot].name));
    const auto& [channel, command, field] = places_[counter - counters_.begin()];
    auto query = std::ranges::find(queries, command, &Query::command);
    if (query == queries.end()) query = queries.insert(query, {channel, command});
    query->picks.push_back(
        {static_cast<std::uint16_t>(field.bit / 8), static_cast<std::uint16_t>(64 - field.bits), slot});
  }
  return std::make_unique<CommandDriver>(std::move(queries));
}

}  // namespace rdmascope::pmd::mlx5
