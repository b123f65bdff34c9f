#pragma once

#include <infiniband/umad.h>

#include "pmd/glue/library.h"

namespace rdmascope::pmd::mad {

/// What MADs need of rdma-core.
struct Umad {
  glue::Library libibumad{"libibumad.so.3", {.debian = "libibumad3", .rhel = "libibumad"}};
  RDMASCOPE_IMPORT(libibumad, umad_get_ca_device_list, "IBUMAD_1.1");
  RDMASCOPE_IMPORT(libibumad, umad_free_ca_device_list, "IBUMAD_1.1");
  RDMASCOPE_IMPORT(libibumad, umad_get_ca, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_release_ca, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_get_issm_path, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_open_port, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_close_port, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_register, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_get_mad, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_set_addr, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_send, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_poll, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_recv, "IBUMAD_1.0");
  RDMASCOPE_IMPORT(libibumad, umad_status, "IBUMAD_1.0");
};

/// Loads the library on first use. Throws an Error if it cannot, and tries again at the next call.
[[nodiscard]] inline const Umad& load_umad() {
  static const Umad kUmad;
  return kUmad;
}

}  // namespace rdmascope::pmd::mad
