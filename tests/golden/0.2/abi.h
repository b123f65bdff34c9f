/* What this version's rdmascope.h adds to that of 0.1. */
#include "../0.1/abi.h"

FIELD(rdmascope_writer, period_ns, 56, int64_t);
FIELD(rdmascope_writer, read_cost_ns, 64, int64_t);

FUNCTION(rdmascope_role_value, uint64_t, const rdmascope_role*, const uint64_t*);
