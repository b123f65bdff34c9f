#pragma once

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>

#include "pmd/glue/library.h"

namespace rdmascope::pmd::mlx5 {

/// What DEVX needs of rdma-core. Making one loads the libraries, and throws an Error if it cannot.
struct Verbs {
  glue::Library libibverbs{"libibverbs.so.1", {.debian = "libibverbs1", .rhel = "libibverbs"}};
  RDMASCOPE_IMPORT(libibverbs, ibv_get_device_list, "IBVERBS_1.1");
  RDMASCOPE_IMPORT(libibverbs, ibv_free_device_list, "IBVERBS_1.1");
  RDMASCOPE_IMPORT(libibverbs, ibv_get_device_name, "IBVERBS_1.1");
  RDMASCOPE_IMPORT(libibverbs, ibv_get_device_guid, "IBVERBS_1.1");
  RDMASCOPE_IMPORT(libibverbs, ibv_close_device, "IBVERBS_1.1");

  // Loading libmlx5 registers its driver with libibverbs, so /etc/libibverbs.d is not needed.
  glue::Library libmlx5{"libmlx5.so.1", {.debian = "ibverbs-providers", .rhel = "libibverbs"}};
  RDMASCOPE_IMPORT(libmlx5, mlx5dv_open_device, "MLX5_1.7");
  RDMASCOPE_IMPORT(libmlx5, mlx5dv_devx_general_cmd, "MLX5_1.7");
};

}  // namespace rdmascope::pmd::mlx5
