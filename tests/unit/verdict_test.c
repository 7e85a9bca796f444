// The verdict and the findings, on small runs whose answers are known.
#include "analysis/questions.h"
#include "support/unit.h"

enum { COMPUTE = 1, SEND, JOIN, READ, WRITE };                                      // Operations.
enum { MAIN = 1, SOLVE, MEMCPY, IN_SEND, IN_JOIN, IN_READ, IN_WRITE, NOT_SAMPLED }; // Paths.
enum { RANK_0 = 1, RANK_1, WORKER };                                                // Threads.

static const char *const two_idle_ranks[] = {
    "INSERT INTO run_row VALUES('profile', '0', '', 10, 0, 2, 0, NULL, 250, NULL, 0, 0, 0)",
    "INSERT INTO host VALUES(1, 'node', 2, NULL)",
    "INSERT INTO process SELECT column1 + 1, column1, 1, 9, 'app', 0, 10, NULL, NULL, 'exit', 0, 2,"
    " NULL FROM (VALUES(0), (1))",
    "INSERT INTO thread SELECT *, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0"
    " FROM (VALUES(1, 1, 'main'), (2, 2, 'main'), (3, 1, 'worker'))",
    "INSERT INTO module VALUES(1, '/app', NULL, 0, 'lines')",
    "INSERT INTO function VALUES(1, 'main', 1), (2, 'ns::Grid<int>::solve(int)', 1),"
    " (3, 'memcpy', 1), (4, 'MPI_Send', NULL), (5, 'pthread_join', NULL), (6, 'read', NULL),"
    " (7, 'write', NULL), (8, '[not sampled]', NULL)",
    "INSERT INTO source_file VALUES(1, '/src/app.cpp', 0, 0)",
    "INSERT INTO path VALUES(1, NULL, 1, 1, 5, 0, 1), (2, 1, 2, 1, 12, 0, 2),"
    " (3, 2, 3, NULL, NULL, 0, 2), (4, 2, 4, NULL, NULL, 0, 2), (5, 1, 5, NULL, NULL, 0, 1),"
    " (6, 1, 6, NULL, NULL, 0, 1), (7, 1, 7, NULL, NULL, 0, 1), (8, NULL, 8, NULL, NULL, 0, NULL)",
    "INSERT INTO operation VALUES(1, 'compute', 'compute', 'compute'),"
    " (2, 'MPI_Send', 'mpi_point_to_point', 'mpi'), (3, 'pthread_join', 'wait', 'sync'),"
    " (4, 'read', 'read', 'io'), (5, 'write', 'write', 'io')",
    "INSERT INTO data_file VALUES(4, '<pipe>'), (5, '/out')", // Numbered as their operations.
};

struct run {
    struct store *store;
    struct selection whole;
    struct profile profile;
    struct document document;
};

static int run_make(void **state)
{
    struct run *run = *state = memory_zeroed(1, sizeof *run);
    assert_succeeds(store_create(&run->store));
    for (size_t i = 0; i < COUNT_OF(two_idle_ranks); i++)
        store_run(run->store, two_idle_ranks[i], NULL);
    return 0;
}

static int run_destroy(void **state)
{
    struct run *run = *state;
    document_deinit(&run->document);
    profile_deinit(&run->profile);
    store_release(&run->store);
    free(run);
    return 0;
}

static void change(struct run *run, const char *sql)
{
    store_run(run->store, sql, NULL);
}

static void spend(struct run *run, int thread, int path, int operation, double seconds)
{
    static const char *const columns[] = {"", "compute_s", "mpi_s", "sync_s", "io_s", "io_s"};
    STORE_RUN(run->store, "INSERT INTO cost VALUES(?, ?, ?, ?, ?, 0, ?, 0, 0)", SQL_INTEGER(thread),
              SQL_INTEGER(path), SQL_INTEGER(operation),
              operation >= READ ? SQL_INTEGER(operation) : SQL_NULL,
              SQL_INTEGER(path == NOT_SAMPLED ? 0 : 250 * seconds), SQL_REAL(seconds));
    AUTO_FREE char *sql = string_format("UPDATE thread SET %s = %s + %g WHERE id = %d",
                                        columns[operation], columns[operation], seconds, thread);
    change(run, sql);
}

static const struct document *answer(struct run *run)
{
    document_deinit(&run->document);
    profile_deinit(&run->profile);
    assert_succeeds(profile_load(run->store, &run->whole, &run->profile));
    assert_succeeds(questions_answer(&run->profile, &run->document));
    return &run->document;
}

static const struct finding *finding_of(struct run *run, const char *kind)
{
    const struct document *document = answer(run);
    VECTOR_EACH (finding, &document->findings)
        if (strcmp(finding->kind, kind) == 0)
            return finding;
    return NULL;
}

static void compute_is_placed_by_function_and_line(void **run)
{
    spend(*run, RANK_0, SOLVE, COMPUTE, 6);
    spend(*run, RANK_0, MEMCPY, COMPUTE, 1);
    spend(*run, RANK_0, IN_SEND, SEND, 3);
    assert_string_equal(answer(*run)->verdict,
                        "Compute takes 70% of the time, most of it in Grid<>::solve (app.cpp:12).");
    spend(*run, RANK_1, MEMCPY, COMPUTE, 6);
    spend(*run, RANK_1, MAIN, COMPUTE, 4);
    assert_string_equal(answer(*run)->verdict, "Compute takes 85% of the time, the largest part "
                                               "(41% of it) in memcpy (called at app.cpp:12).");
    assert_null(finding_of(*run, "not_measured"));
}

static void mpi_is_placed_by_rank_and_line_or_caller(void **run)
{
    spend(*run, RANK_0, SOLVE, COMPUTE, 8);
    spend(*run, RANK_0, IN_SEND, SEND, 2);
    spend(*run, RANK_1, IN_SEND, SEND, 10);
    assert_string_equal(
        answer(*run)->verdict,
        "MPI takes 60% of the time, most of it rank 1 waiting in MPI_Send at app.cpp:12.");
    // As for a stripped program under a C library that has lines.
    change(*run, "UPDATE path SET line_path = 1");
    change(*run, "UPDATE source_file SET is_system = 1");
    assert_string_equal(
        answer(*run)->verdict,
        "MPI takes 60% of the time, most of it rank 1 waiting in MPI_Send from Grid<>::solve.");
}

static void a_waiting_main_thread_points_at_the_others(void **run)
{
    spend(*run, RANK_0, IN_JOIN, JOIN, 4);
    spend(*run, RANK_0, IN_READ, READ, 5);
    spend(*run, RANK_0, MAIN, COMPUTE, 1);
    assert_string_equal(answer(*run)->verdict,
                        "I/O takes 50% of the time, most of it rank 0 in read at app.cpp:5.");
    spend(*run, WORKER, IN_WRITE, WRITE, 3);
    spend(*run, WORKER, IN_READ, READ, 20);
    assert_string_equal(
        answer(*run)->verdict,
        "The main thread waits for 90% of the time (I/O + Waiting) while its threads and children "
        "spend 3.00 s on I/O, most of it rank 0 in write at app.cpp:5.");
    spend(*run, WORKER, SOLVE, COMPUTE, 8);
    assert_string_equal(
        answer(*run)->verdict,
        "The main thread waits for 90% of the time (I/O + Waiting) while its threads and children "
        "spend 8.00 s on compute, most of it in Grid<>::solve (app.cpp:12).");
}

static void a_waiting_main_threads_own_compute_counts(void **run)
{
    spend(*run, RANK_0, IN_JOIN, JOIN, 6);
    spend(*run, RANK_0, SOLVE, COMPUTE, 4);
    spend(*run, WORKER, MAIN, COMPUTE, 3);
    assert_string_equal(
        answer(*run)->verdict,
        "The main thread waits for 60% of the time; it and its threads and children "
        "spend 7.00 s on compute, most of it in Grid<>::solve (app.cpp:12).");
}

static void a_child_is_named_where_no_function_stands_out(void **run)
{
    change(*run,
           "INSERT INTO process SELECT 3, 0, 1, 9, 'cc1', 0, 10, NULL, NULL, 'exit', 0, 2, NULL");
    change(*run, "UPDATE thread SET process = 3 WHERE role = 'worker'");
    spend(*run, RANK_0, IN_JOIN, JOIN, 10);
    spend(*run, WORKER, NOT_SAMPLED, COMPUTE, 9);
    assert_non_null(
        strstr(answer(*run)->verdict, "9.00 s on compute, most of it in the program cc1."));
}

static void a_profile_of_little_of_the_job_says_so_first(void **run)
{
    spend(*run, RANK_0, SOLVE, COMPUTE, 2);
    change(*run, "UPDATE process SET start_s = 7 + rank, end_s = 9 + rank");
    change(*run, "INSERT INTO outsider VALUES('mesher', 6), ('sh', 0.5)");
    assert_string_equal(
        answer(*run)->verdict,
        "This profile covers only 3.00 s of the 10.0 s run (in the rest, mesher used "
        "6.00 s of CPU time); in that part, compute takes 100% of the time, most of "
        "it in Grid<>::solve (app.cpp:12).");
}

static void a_step_beside_the_main_one_is_covered(void **run)
{
    spend(*run, RANK_0, SOLVE, COMPUTE, 2);
    change(*run, "UPDATE process SET end_s = 2");
    assert_non_null(strstr(answer(*run)->verdict, "covers only"));
    change(*run, "INSERT INTO process SELECT 3, 0, 1, 9, 'app', 0, 10, 0, 10, 'exit', 0, 2, NULL");
    assert_null(strstr(answer(*run)->verdict, "covers only"));
}

static void samples_are_missed_only_where_compute_matters(void **run)
{
    spend(*run, RANK_0, IN_WRITE, WRITE, 10);
    spend(*run, RANK_0, NOT_SAMPLED, COMPUTE, 0.01);
    assert_null(finding_of(*run, "not_measured"));
    spend(*run, RANK_0, NOT_SAMPLED, COMPUTE, 2.99);
    spend(*run, RANK_0, SOLVE, COMPUTE, 1);
    assert_non_null(
        strstr(finding_of(*run, "not_measured")->message, "75% of compute got no samples"));
}

static void a_crash_comes_first(void **run)
{
    change(*run, "INSERT INTO note VALUES(1, 'note', 'not_measured', 'A gap.', ''),"
                 " (2, 'error', 'crash', 'Rank 1 crashed after 1.5 s. The rest is kept.', '1')");
    assert_string_equal(answer(*run)->verdict, "Rank 1 crashed after 1.5 s; nothing was measured.");
    spend(*run, RANK_0, SOLVE, COMPUTE, 0.25);
    const struct document *document = answer(*run);
    assert_string_equal(document->verdict,
                        "Rank 1 crashed after 1.5 s; over the whole run, compute takes "
                        "100% of the time.");
    assert_int_equal(document->findings.count, 3);
    assert_string_equal(document->findings.items[0].kind, "crash");
    assert_string_equal(document->findings.items[2].kind, "few_samples");
}

static void waiting_for_a_core_is_oversubscription(void **run)
{
    spend(*run, RANK_0, SOLVE, COMPUTE, 7);
    spend(*run, RANK_1, SOLVE, COMPUTE, 6);
    spend(*run, RANK_1, IN_SEND, SEND, 1);
    change(*run, "UPDATE thread SET cpu_wait_s = 0.2");
    assert_null(finding_of(*run, "oversubscription"));
    assert_null(finding_of(*run, "not_measured"));
    change(*run, "UPDATE thread SET cpu_wait_s = 3 WHERE id = 2");
    const struct finding *findings = answer(*run)->findings.items;
    assert_string_equal(findings[0].kind, "oversubscription");
    assert_string_equal(findings[0].ranks, "1");
    assert_non_null(strstr(findings[0].message, "no core for 30% of the time"));
    // Rank 1 held the job for 6 + 3 s. With cores for all, rank 0 would for 7 s.
    assert_false(findings[0].gain_is_bound);
    assert_float_equal(findings[0].gain_s, 2, 1e-6);
    assert_non_null(strstr(finding_of(*run, "not_measured")->message, "may not be true"));
    // Nothing is gained by hurrying a rank that waits for another anyway.
    spend(*run, RANK_0, SOLVE, COMPUTE, 20);
    assert_null(finding_of(*run, "oversubscription"));
    assert_non_null(finding_of(*run, "not_measured"));
}

static void workers_that_wait_for_a_core_are_oversubscription(void **run)
{
    spend(*run, RANK_0, IN_JOIN, JOIN, 10);
    spend(*run, WORKER, SOLVE, COMPUTE, 2);
    change(*run, "UPDATE thread SET cpu_wait_s = 8 WHERE role = 'worker'");
    const struct finding *findings = answer(*run)->findings.items;
    assert_non_null(strstr(findings[0].message, "Threads and children had no core for 80%"));
    assert_float_equal(findings[0].gain_s, 8, 1e-6);
}

static void more_ranks_than_cpus_is_oversubscription(void **run)
{
    spend(*run, RANK_0, SOLVE, COMPUTE, 7);
    spend(*run, RANK_0, IN_SEND, SEND, 3);
    spend(*run, RANK_1, IN_SEND, SEND, 10);
    change(*run, "UPDATE host SET cpu_count = 1");
    const struct finding *findings = finding_of(*run, "oversubscription");
    assert_non_null(strstr(findings[0].message, "Host node ran 2 ranks on 1 CPU."));
    assert_string_equal(findings[0].ranks, "0-1");
    assert_float_equal(findings[0].gain_s, 3.0 / 2, 1e-6);
}

static void a_limited_recording_is_noted(void **run)
{
    spend(*run, RANK_0, SOLVE, COMPUTE, 2);
    change(*run, "UPDATE run_row SET from_s = 1.5, to_s = 4");
    assert_non_null(strstr(answer(*run)->findings.items[0].message,
                           "only from 1.5 s (--start-after) until 4 s (--stop-after)."));
}

#define ON_A_RUN(test) cmocka_unit_test_setup_teardown(test, run_make, run_destroy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_RUN(compute_is_placed_by_function_and_line),
        ON_A_RUN(mpi_is_placed_by_rank_and_line_or_caller),
        ON_A_RUN(a_waiting_main_thread_points_at_the_others),
        ON_A_RUN(a_waiting_main_threads_own_compute_counts),
        ON_A_RUN(a_child_is_named_where_no_function_stands_out),
        ON_A_RUN(a_profile_of_little_of_the_job_says_so_first),
        ON_A_RUN(a_step_beside_the_main_one_is_covered),
        ON_A_RUN(samples_are_missed_only_where_compute_matters),
        ON_A_RUN(a_crash_comes_first),
        ON_A_RUN(workers_that_wait_for_a_core_are_oversubscription),
        ON_A_RUN(waiting_for_a_core_is_oversubscription),
        ON_A_RUN(more_ranks_than_cpus_is_oversubscription),
        ON_A_RUN(a_limited_recording_is_noted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
