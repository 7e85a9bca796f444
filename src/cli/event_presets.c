#include "cli/event_names.h"

#include <linux/perf_event.h>
#include <strings.h>

#define ARITHMETIC(a, b, c, precision)                                 \
    {1, "FP_ARITH_INST_RETIRED:SCALAR_" precision},                    \
        {a, "FP_ARITH_INST_RETIRED:128B_PACKED_" precision},           \
        {b, "FP_ARITH_INST_RETIRED:256B_PACKED_" precision},           \
    {                                                                  \
        c, (c) ? "FP_ARITH_INST_RETIRED:512B_PACKED_" precision : NULL \
    }
#define PACKED(precision)                                 \
    {1, "FP_ARITH_INST_RETIRED:128B_PACKED_" precision},  \
    {                                                     \
        1, "FP_ARITH_INST_RETIRED:256B_PACKED_" precision \
    }

// A preset is the first of its rows whose terms this CPU has. Generic names come first where they
// mean the same, since they hold on every node.
static const struct recipe {
    const char *preset;
    struct term {
        int weight;
        const char *name;
    } terms[MOST_TERMS];
} recipes[] = {
    {"PAPI_TOT_CYC", {{1, "cycles"}}},
    {"PAPI_REF_CYC", {{1, "ref-cycles"}}},
    {"PAPI_TOT_INS", {{1, "instructions"}}},
    {"PAPI_BR_INS", {{1, "branches"}}},
    {"PAPI_BR_MSP", {{1, "branch-misses"}}},
    {"PAPI_BR_PRC", {{1, "branches"}, {-1, "branch-misses"}}},
    {"PAPI_BR_CN", {{1, "BR_INST_RETIRED:CONDITIONAL"}}},
    {"PAPI_BR_CN", {{1, "BR_INST_RETIRED:COND"}}},
    {"PAPI_BR_CN", {{1, "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS"}}},
    {"PAPI_LD_INS", {{1, "MEM_INST_RETIRED:ALL_LOADS"}}},
    {"PAPI_LD_INS", {{1, "MEM_UOPS_RETIRED:ALL_LOADS"}}},
    {"PAPI_SR_INS", {{1, "MEM_INST_RETIRED:ALL_STORES"}}},
    {"PAPI_SR_INS", {{1, "MEM_UOPS_RETIRED:ALL_STORES"}}},
    {"PAPI_LST_INS", {{1, "MEM_INST_RETIRED:ALL_LOADS"}, {1, "MEM_INST_RETIRED:ALL_STORES"}}},
    {"PAPI_LST_INS", {{1, "MEM_UOPS_RETIRED:ALL_LOADS"}, {1, "MEM_UOPS_RETIRED:ALL_STORES"}}},
    {"PAPI_RES_STL", {{1, "RESOURCE_STALLS:ANY"}}},
    {"PAPI_RES_STL", {{1, "stalled-cycles-backend"}}},
    {"PAPI_L1_DCA", {{1, "MEM_INST_RETIRED:ALL_LOADS"}, {1, "MEM_INST_RETIRED:ALL_STORES"}}},
    {"PAPI_L1_DCA", {{1, "MEM_UOPS_RETIRED:ALL_LOADS"}, {1, "MEM_UOPS_RETIRED:ALL_STORES"}}},
    {"PAPI_L1_DCA", {{1, "LS_DISPATCH:LD_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH"}}},
    {"PAPI_L1_DCM", {{1, "l1-dcache-load-misses"}}},
    {"PAPI_L1_ICM", {{1, "l1-icache-load-misses"}}},
    {"PAPI_L1_TCM", {{1, "l1-dcache-load-misses"}, {1, "l1-icache-load-misses"}}},
    {"PAPI_L2_DCA", {{1, "L2_RQSTS:ALL_DEMAND_REFERENCES"}}},
    {"PAPI_L2_DCM", {{1, "LONGEST_LAT_CACHE:REFERENCE"}, {-1, "L2_RQSTS:CODE_RD_MISS"}}},
    {"PAPI_L2_DCM", {{1, "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C"}}},
    {"PAPI_L2_TCM", {{1, "LONGEST_LAT_CACHE:REFERENCE"}}},
    {"PAPI_L3_TCA", {{1, "LONGEST_LAT_CACHE:REFERENCE"}}},
    {"PAPI_L3_TCM", {{1, "LONGEST_LAT_CACHE:MISS"}}},
    {"PAPI_TLB_DM",
     {{1, "DTLB_LOAD_MISSES:MISS_CAUSES_A_WALK"}, {1, "DTLB_STORE_MISSES:MISS_CAUSES_A_WALK"}}},
    {"PAPI_TLB_DM", {{1, "dtlb-load-misses"}}},
    {"PAPI_TLB_IM", {{1, "itlb-load-misses"}}},
    {"PAPI_DP_OPS", {ARITHMETIC(2, 4, 8, "DOUBLE")}},
    {"PAPI_DP_OPS", {ARITHMETIC(2, 4, 0, "DOUBLE")}},
    {"PAPI_SP_OPS", {ARITHMETIC(4, 8, 16, "SINGLE")}},
    {"PAPI_SP_OPS", {ARITHMETIC(4, 8, 0, "SINGLE")}},
    {"PAPI_VEC_DP", {PACKED("DOUBLE"), {1, "FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE"}}},
    {"PAPI_VEC_DP", {PACKED("DOUBLE")}},
    {"PAPI_VEC_SP", {PACKED("SINGLE"), {1, "FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE"}}},
    {"PAPI_VEC_SP", {PACKED("SINGLE")}},
    {"PAPI_FP_OPS", {{1, "RETIRED_SSE_AVX_FLOPS:ANY"}}},
    {"PAPI_FP_INS", {{1, "RETIRED_MMX_FP_INSTRUCTIONS:SSE_INSTR:MMX_INSTR:X87_INSTR"}}},
};

static bool add_term(const struct term *term, struct counter_event *event)
{
    bool is_generic = event_find_generic(term->name, event);
    free(TAKE(event->name));
    struct counter_order *counter =
        is_generic ? &event->counters[event->count - 1] : event_add_counter(event, 0, 0);
    counter->weight = (int64_t)term->weight;
    return is_generic || (event_find_native(term->name, counter) && !counter->obstacle);
}

static bool follow(const struct recipe *recipe, struct counter_event *out)
{
    out->count = 0;
    for (size_t n = 0; n < MOST_TERMS && recipe->terms[n].name; n++)
        if (!add_term(&recipe->terms[n], out))
            return false;
    return true;
}

bool event_find_preset(const char *name, struct counter_event *out)
{
    const char *preset = NULL;
    bool is_encoded = false;
    for (size_t n = 0; n < COUNT_OF(recipes) && !is_encoded; n++)
        if (strcasecmp(name, recipes[n].preset) == 0) {
            preset = recipes[n].preset;
            is_encoded = follow(&recipes[n], out);
        }
    if (!preset)
        return false;
    if (!is_encoded) {
        out->count = 0;
        event_add_counter(out, PERF_TYPE_RAW, 0)->obstacle =
            event_has_libpfm() ? OBSTACLE_NO_ENCODING : OBSTACLE_NO_LIBPFM;
    }
    out->name = string_copy(preset);
    return true;
}

void event_list_presets(struct event_names *out)
{
    for (size_t n = 0; n < COUNT_OF(recipes); n++)
        *VECTOR_ADD(&out->all) = string_copy(recipes[n].preset);
}
