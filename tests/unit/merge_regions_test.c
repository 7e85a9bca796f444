// Regions and stops, in records whose every moment is known.
#include "support/records.h"

#define REGIONS "SELECT name, count, printf('%.2f', time_s) FROM regions ORDER BY name"

// It lives for 10 s, and is stopped from 2 s to 6 s and from 9 s on. It falls asleep at 1 s.
static struct draft draft_sleeper(void)
{
    struct draft app = draft_process("app", 100, ASSAY_PID, 0);
    struct raw_totals totals = {.at_ns = AT(1), .activity_ns[RAW_COMPUTE] = NS(1)};
    struct raw_lane *lane = draft_lane(&app, RAW_ROLE_MAIN, totals);
    draft_reading(&app, (struct raw_totals){.at_ns = AT(0)});
    lane->is_running = true;
    lane->open_cost = draft_cost(&app, "sleep", (struct raw_cost){.kind = RAW_SLEEP, .count = 1});
    lane->open_since_ns = AT(1);
    draft_switch(&app, true, 2, 2);
    draft_switch(&app, false, 6, 2);
    draft_switch(&app, true, 9, 5);
    draft_ending(&app, RAW_ENDING_EXIT, 0, 10);
    return app;
}

static struct store *merged_with(struct draft *app)
{
    draft_write(app, "app.raw");
    write_job((struct raw_job){0}, NULL);
    write_outcome(10, 0, 0);
    return merged((struct merge_options){0});
}

TEST(a_call_that_spans_stops_lies_in_the_recorded_bins_alone)
{
    struct draft app = draft_sleeper();
    AUTO_STORE struct store *run = merged_with(&app);
    assert_rows(run, "SELECT printf('%.2f %.2f %.2f', compute_s, sleep_s, other_s) FROM ranks",
                "1.00 4.00 0.00");
    assert_rows(run,
                "SELECT CAST(from_s + 0.05 AS INTEGER), printf('%.2f', total(sleep_s))"
                " FROM timeline GROUP BY 1",
                "0 0.00; 1 1.00; 6 1.00; 7 1.00; 8 1.00");
    assert_rows(run, "SELECT stop_count, start_count, printf('%.2f', stopped_s) FROM pause",
                "2 1 5.00");
}

TEST(an_open_region_gets_the_recorded_time_up_to_the_end)
{
    struct draft app = draft_sleeper();
    draft_region(&app, "closed", (struct raw_region){.count = 2, .time_ns = NS(0.25)});
    draft_region(
        &app, "open",
        (struct raw_region){.count = 3, .time_ns = NS(0.25), .depth = 2, .since_ns = NS(0.5)});
    draft_region(&app, "unrecorded", (struct raw_region){0});
    AUTO_STORE struct store *run = merged_with(&app);
    assert_rows(run, REGIONS, "closed 2 0.25; open 3 4.75");
    assert_rows(run, "SELECT left_open FROM rank_region ORDER BY region", "0; 1");
}

TEST(a_region_that_cannot_be_true_is_left_out_and_told_of)
{
    struct draft app = draft_sleeper();
    draft_region(&app, "whole", (struct raw_region){.count = 1, .time_ns = NS(1)});
    draft_region(&app, "garbled", (struct raw_region){.count = 1, .time_ns = NS(1000)});
    AUTO_STORE struct store *run = merged_with(&app);
    assert_rows(run, REGIONS, "whole 1 1.00");
    assert_only_note(run, "%it has lost some regions%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(a_call_that_spans_stops_lies_in_the_recorded_bins_alone),
        IN_SCRATCH_FOLDER(an_open_region_gets_the_recorded_time_up_to_the_end),
        IN_SCRATCH_FOLDER(a_region_that_cannot_be_true_is_left_out_and_told_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
