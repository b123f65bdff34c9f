#include "engine/base/error.h"

#include <system_error>

namespace rdmascope {

std::string errno_text(int error) { return std::generic_category().message(error); }

}  // namespace rdmascope
