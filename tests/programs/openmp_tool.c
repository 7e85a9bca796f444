// A user's own OMPT tool. It says how many regions it saw.
#include <omp-tools.h>
#include <stdio.h>

static int region_count;

static void count_region(void)
{
    region_count++;
}

static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t *data)
{
    (void)device, (void)data;
    ((ompt_set_callback_t)look_up("ompt_set_callback"))(ompt_callback_parallel_begin, count_region);
    return 1;
}

static void finalize(ompt_data_t *data)
{
    (void)data;
    printf("the tool saw %d\n", region_count);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned standard, const char *runtime)
{
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    (void)standard, (void)runtime;
    return &tool;
}
