#pragma once

#include <string_view>

/// rdma-core is loaded at run time, as by DPDK's mlx5 glue. Its libraries must match the host's driver packages, and a
/// host without one loses only the source that needs it.
namespace rdmascope::pmd::glue {

/// The package that brings a library.
struct Packages {
  std::string_view debian;
  std::string_view rhel;
};

/// A shared library. It is never unloaded, since a thread may be blocked inside it at exit.
class Library {
 public:
  /// Throws an Error that names the cause and the package.
  Library(const char* soname, Packages packages);

  /// The function's address. Throws like the constructor if the library lacks that version of it.
  [[nodiscard]] void* find(const char* name, const char* version) const;

 private:
  [[noreturn]] void fail(std::string_view remedy) const;

  const char* soname_;
  Packages packages_;
  void* handle_;
};

}  // namespace rdmascope::pmd::glue

/// One row of a table of functions: a member with the name and the type that the header declares. `version` is the one
/// that the linker would bind. An inline function of the header that calls into the library cannot be used.
// NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot be in parentheses.
#define RDMASCOPE_IMPORT(library, name, version) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>((library).find(#name, version))
// NOLINTEND(bugprone-macro-parentheses)
