#include "engine/ring/client/listing.h"

#include <algorithm>
#include <cerrno>
#include <exception>

#include "engine/base/text.h"
#include "engine/ring/description.h"
#include "engine/ring/files.h"
#include "engine/ring/locations.h"

namespace rdmascope::ring {

std::string directory_or_default(const char* directory) {
  if (directory != nullptr) return directory;
  std::string found = find_default_engine();
  if (!found.empty()) return found;
  throw SystemError(
      "no engine that this user may read is running in /run/rdmascope or /dev/shm; "
      "start one with `rdmascope run`, or name its ring directory",
      ENOENT);
}

std::vector<Schema> list_streams(const std::string& directory) {
  std::vector<Schema> schemas;
  std::exception_ptr first_fault;
  for (const std::string& name : list_rings(directory)) {
    const std::string path = directory + '/' + name;
    try {
      schemas.push_back(open_ring(path).schema);
    } catch (const Error&) {
      if (!first_fault && id_of(path)) first_fault = std::current_exception();
    }
  }
  if (schemas.empty() && first_fault) std::rethrow_exception(first_fault);
  std::ranges::sort(schemas, {}, &Schema::name);
  return schemas;
}

void throw_unknown(const std::string& owner, const std::string& kind, const std::string& name,
                   const std::vector<std::string>& existing) {
  throw SystemError(
      owner + " has no " + kind + " '" + name + "'; it has " + (existing.empty() ? "none" : join(existing)), ENOENT);
}

}  // namespace rdmascope::ring
