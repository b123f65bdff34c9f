// The C functions that list and describe streams.
#include <cerrno>
#include <cstring>
#include <deque>
#include <memory>
#include <span>

#include "engine/model/pma.h"
#include "engine/model/roles.h"
#include "engine/ring/client/c_types.h"
#include "engine/ring/client/failure.h"
#include "engine/ring/client/listing.h"

namespace ring = rdmascope::ring;

struct rdmascope_list {
  std::deque<ring::CStream> streams;
};

namespace {

template <class Named>
int find(const rdmascope_stream& stream, std::span<const Named* const> all, const char* kind,
         const char* name) noexcept {
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (std::strcmp(all[i]->name, name) == 0) return static_cast<int>(i);
  }
  return ring::shielded([&]() -> int {
    std::vector<std::string> names;
    for (const Named* named : all) names.emplace_back(named->name);
    ring::throw_unknown(stream.name, kind, name, names);
  });
}

}  // namespace

const char* rdmascope_version() { return RDMASCOPE_VERSION; }

const char* rdmascope_error() { return ring::last_failure(); }

int rdmascope_find_counter(const rdmascope_stream* stream, const char* name) {
  return find(*stream, std::span(stream->counters, stream->counter_count), "counter", name);
}

const rdmascope_role* rdmascope_find_role(const rdmascope_stream* stream, const char* name) {
  const int index = find(*stream, std::span(stream->roles, stream->role_count), "role", name);
  return index < 0 ? nullptr : stream->roles[index];
}

uint64_t rdmascope_role_value(const rdmascope_role* role, const uint64_t* values) {
  rdmascope::Wide total = 0;
  for (const uint32_t index : std::span(role->counters, role->counter_count)) total += values[index];
  const uint64_t multiplier =
      uint64_t{role->multiplier} * (role->unit == RDMASCOPE_UNIT_SECONDS ? rdmascope::kSecond : 1);
  // In two parts, so that an overflow can only lose bits above the 64 that are returned.
  return static_cast<uint64_t>(total / role->divisor * multiplier + total % role->divisor * multiplier / role->divisor);
}

uint64_t rdmascope_role_total(const rdmascope_role* role, const uint64_t* values) {
  uint64_t total = 0;
  for (const uint32_t index : std::span(role->counters, role->counter_count)) total += values[index];
  return total;
}

uint8_t rdmascope_role_flags(const rdmascope_role* role, const uint8_t* flags) {
  uint8_t any = 0;
  for (const uint32_t index : std::span(role->counters, role->counter_count)) any |= flags[index];
  return any;
}

const char* rdmascope_pma_name(size_t field) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
  return field < rdmascope::kPmaFields.size() ? rdmascope::kPmaFields[field].name.data() : nullptr;
}

int rdmascope_list_open(const char* directory, rdmascope_list** list) {
  *list = nullptr;
  return ring::shielded([&] {
    auto fresh = std::make_unique<rdmascope_list>();
    for (auto& schema : ring::list_streams(ring::directory_or_default(directory))) {
      fresh->streams.emplace_back(std::move(schema));
    }
    *list = fresh.release();
    return static_cast<int>((*list)->streams.size());
  });
}

const rdmascope_stream* rdmascope_list_get(const rdmascope_list* list, size_t index) {
  return index < list->streams.size() ? list->streams[index].get() : nullptr;
}

void rdmascope_list_close(rdmascope_list* list) { delete list; }
