#include "engine/ring/description.h"

#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "engine/model/schema_codec.h"
#include "engine/ring/files.h"
#include "engine/ring/status.h"

namespace rdmascope::ring {
namespace {

void require(bool holds, const char* otherwise) {
  if (!holds) throw Error(std::string("it is damaged: ") + otherwise);
}

bool fits(std::uint64_t offset, std::uint64_t size, std::uint64_t whole) {
  return offset % sizeof(layout::Word) == 0 && offset <= whole && size <= whole - offset;
}

void check_version(const layout::Geometry& geometry) {
  if (geometry.magic != layout::kMagic) throw Error("it is not an rdmascope ring");
  if (geometry.major == layout::kMajor) return;
  throw Error("it uses layout " + std::to_string(geometry.major) + ", and this reader knows layout " +
              std::to_string(layout::kMajor) + "; use the reader that came with the running engine");
}

void check_slots(const layout::Geometry& geometry, const Schema& schema) {
  const std::uint64_t counters = schema.counters.size();
  const std::uint64_t slot = geometry.slot_bytes;
  require(fits(geometry.origins_offset, counters * 8, geometry.file_bytes), "its origins lie outside it");
  require(slot % layout::kLine == 0 && fits(geometry.trailer_offset, sizeof(layout::Trailer), slot) &&
              fits(geometry.values_offset, counters * 8, slot) && fits(geometry.flags_offset, counters, slot) &&
              (!schema.pma_view || fits(geometry.pma_offset, layout::kPmaBytes, slot)),
          "its slots cannot hold its counters");
  require(geometry.slot_count >= layout::kMinSlots, "it has too few slots");
  require(geometry.slot_count <= geometry.file_bytes / slot &&
              fits(geometry.slots_offset, geometry.slot_count * slot, geometry.file_bytes),
          "its slots lie outside it");
  require(geometry.first_seq < layout::kMaxSeq, "its first sequence number is out of range");
}

Fd open_file(const std::string& path) {
  Fd file = open_to_read(path);
  if (!file && errno == ELOOP) throw SystemError("it is a symbolic link, which no engine makes", ELOOP);
  if (!file && errno == EACCES) {
    throw SystemError("permission denied; only the engine's user and the group named by its --group can read rings",
                      EACCES);
  }
  if (!file) throw_errno("opening it failed");
  return file;
}

Description describe(Fd file) {
  struct stat found {};
  if (::fstat(file.get(), &found) != 0) throw_errno("examining it failed");
  if (!S_ISREG(found.st_mode)) throw Error("it is not a regular file");

  layout::Geometry geometry{};
  if (::pread(file.get(), &geometry, sizeof geometry, 0) < 0) throw_errno("reading it failed");
  require(found.st_size != 0, "it is empty");
  check_version(geometry);
  require(
      geometry.file_bytes >= sizeof(layout::Header) && geometry.file_bytes <= static_cast<std::uint64_t>(found.st_size),
      "it has been truncated");
  require(geometry.schema_bytes <= kMaxSchemaBytes &&
              fits(geometry.schema_offset, geometry.schema_bytes, geometry.file_bytes),
          "its schema lies outside it");

  std::string encoded(geometry.schema_bytes, '\0');
  const ssize_t size = ::pread(file.get(), encoded.data(), encoded.size(), static_cast<off_t>(geometry.schema_offset));
  require(size == static_cast<ssize_t>(encoded.size()), "it has been truncated");
  Description description{std::move(file), geometry, decode_schema(encoded)};
  check_slots(geometry, description.schema);

  // The schema has the period with which the stream began, perhaps months ago.
  Schema& schema = description.schema;
  layout::Header header{};
  if (::pread(description.file.get(), &header, sizeof header, 0) < 0) throw_errno("reading it failed");
  const Pace pace = pace_in(header, {schema.period_ns, schema.read_cost_ns});
  schema.period_ns = pace.period_ns;
  schema.read_cost_ns = pace.read_cost_ns;
  return description;
}

}  // namespace

Description open_ring(const std::string& path) {
  try {
    return describe(open_file(path));
  } catch (const SystemError& error) {
    throw SystemError("cannot attach to " + path + ": " + error.what(), error.code());
  } catch (const Error& error) {
    throw Error("cannot attach to " + path + ": " + error.what());
  }
}

}  // namespace rdmascope::ring
