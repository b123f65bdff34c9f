#include "pmd/glue/library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "engine/base/error.h"

namespace rdmascope::pmd::glue {

Library::Library(const char* soname, Packages packages)
    : soname_(soname), packages_(packages), handle_(::dlopen(soname, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) fail("install");
}

void* Library::find(const char* name, const char* version) const {
  // LD_PRELOAD comes first, as it would for a linked library. dlvsym() would pass over its unversioned functions.
  if (void* const preloaded = ::dlsym(RTLD_DEFAULT, name)) return preloaded;
  void* const function = ::dlvsym(handle_, name, version);
  if (function == nullptr) fail("update");
  return function;
}

void Library::fail(std::string_view remedy) const {
  const char* const cause = ::dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread.
  throw Error(
      fmt::format("cannot load {} ({}); {} {} on Debian or Ubuntu, or {} on RHEL; a container needs the host's /usr",
                  soname_, cause, remedy, packages_.debian, packages_.rhel));
}

}  // namespace rdmascope::pmd::glue
