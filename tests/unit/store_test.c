#include "base/file.h"
#include "store/store.h"
#include "support/unit.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

static const char awkward[] = "'); DROP TABLE host; -- \"\n\xff";

static struct store *small_run(void)
{
    struct store *store = NULL;
    assert_succeeds(store_create(&store));
    STORE_RUN(
        store,
        "INSERT INTO run_row(mode, assay_version, started_at, wall_s, exit_status, rank_count,"
        " from_s, sample_count, unwound_count, lost_count, mpi_library)"
        " VALUES(?, '', '', ?, ?, 1, 0, ?, 0, 0, ?)",
        SQL_TEXT(awkward), SQL_REAL(0.1), SQL_NULL, SQL_INTEGER(INT64_MAX), SQL_TEXT(NULL));
    return store;
}

static void save_small_run(const char *path)
{
    AUTO_STORE struct store *store = small_run();
    assert_succeeds(store_save(store, path));
}

static struct text bytes_of_small_run(void)
{
    struct text bytes = {0};
    save_small_run("run.assay");
    assert_succeeds(file_read("run.assay", 1 << 20, &bytes));
    return bytes;
}

static struct error *try_open(const char *path)
{
    AUTO_STORE struct store *store = NULL;
    return store_open(path, &store);
}

static struct error *try_open_bytes(const char *bytes, size_t length)
{
    assert_succeeds(file_write("odd.assay", bytes, length));
    return try_open("odd.assay");
}

static size_t files_here(void)
{
    glob_t found = {0};
    size_t count = glob("*", 0, NULL, &found) ? 0 : found.gl_pathc;
    globfree(&found);
    return count;
}

TEST(gives_back_every_kind_of_value)
{
    AUTO_STORE struct store *store = NULL;
    save_small_run("run.assay");
    assert_succeeds(store_open("run.assay", &store));
    AUTO_QUERY struct query *query = store_query(
        store,
        "SELECT mode, wall_s, sample_count, exit_status, mpi_library FROM run_row WHERE mode = ?",
        &SQL_TEXT(awkward));
    assert_true(query_next(query));
    assert_string_equal(query_text(query, 0), awkward);
    assert_true(query_real(query, 1) == 0.1);
    assert_int_equal(query_integer(query, 2), INT64_MAX);
    assert_true(!query_is_null(query, 2) && query_is_null(query, 3) && query_is_null(query, 4));
    assert_string_equal(query_text(query, 4), "");
    assert_false(query_next(query));
    assert_succeeds(store_check(store));
    assert_int_equal(files_here(), 1);
}

TEST(takes_every_name_literally)
{
    const char *names[] = {":memory:", "file:run?mode=memory", "it's a %s \"run\""};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        save_small_run(names[i]);
        assert_succeeds(try_open(names[i]));
    }
    assert_int_equal(files_here(), COUNT_OF(names));
}

TEST(leaves_permissions_to_the_umask)
{
    const mode_t masks[] = {0002, 0022, 0077};
    for (size_t i = 0; i < COUNT_OF(masks); i++) {
        struct stat status;
        mode_t before = umask(masks[i]);
        save_small_run("run.assay");
        umask(before);
        assert_int_equal(stat("run.assay", &status), 0);
        assert_int_equal(status.st_mode & 0777, 0666 & ~masks[i]);
    }
}

TEST(does_nothing_after_its_first_failure)
{
    AUTO_STORE struct store *store = small_run();
    const char *add_host = "INSERT INTO host(name) VALUES(?)";
    assert_int_equal(STORE_RUN(store, add_host, SQL_TEXT("a")), 1);
    assert_int_equal(STORE_RUN(store, add_host, SQL_TEXT("b")), 2);
    assert_int_equal(STORE_RUN(store, add_host, SQL_NULL), 0);
    assert_int_equal(store_run(store, "nonsense", NULL), 0);
    AUTO_QUERY struct query *query = store_query(store, "SELECT 1", NULL);
    assert_false(query_next(query));
    assert_refused(store_check(store), "host.name");
    assert_refused(store_save(store, "run.assay"), "host.name");
    assert_int_equal(files_here(), 0);
}

TEST(keeps_the_old_file_when_the_new_does_not_fit)
{
    AUTO_STORE struct store *store = small_run();
    struct rlimit usual;
    save_small_run("run.assay");
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max});
    struct error *error = store_save(store, "run.assay");
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_refused(error, "cannot write run.assay");
    assert_succeeds(try_open("run.assay"));
    assert_int_equal(files_here(), 1);
}

TEST(refuses_other_files_by_name)
{
    AUTO_TEXT struct text run = bytes_of_small_run();
    assert_refused(try_open("missing.assay"), "cannot read missing.assay");
    assert_int_equal(mkfifo("fifo", 0600) || mkdir("folder", 0700), 0);
    assert_refused(try_open("fifo"), "fifo is not an assay run file");
    assert_refused(try_open("folder"), "folder is not an assay run file");
    assert_refused(try_open_bytes("", 0), "odd.assay is not an assay run file");
    assert_refused(try_open_bytes(run.bytes + 1, 500), "odd.assay is not an assay run file");
    run.bytes[68]++; // SQLite's application_id.
    assert_refused(try_open_bytes(run.bytes, run.length), "odd.assay is not an assay run file");
}

TEST(refuses_a_newer_version)
{
    AUTO_TEXT struct text run = bytes_of_small_run();
    AUTO_FREE char *message =
        string_format("odd.assay has run file version %d, newer", STORE_VERSION + 1);
    run.bytes[63]++; // The low byte of SQLite's user_version.
    assert_refused(try_open_bytes(run.bytes, run.length), message);
}

TEST(refuses_a_truncated_file)
{
    AUTO_TEXT struct text run = bytes_of_small_run();
    for (size_t length = 100; length < run.length; length += 997)
        assert_refused(try_open_bytes(run.bytes, length), "odd.assay is truncated or damaged");
    assert_refused(try_open_bytes(run.bytes, run.length - 1), "odd.assay is truncated or damaged");
}

TEST(opens_or_refuses_by_name_when_fuzzed)
{
    AUTO_TEXT struct text run = bytes_of_small_run();
    int refused = 0;
    for (int trial = 0; trial < 500; trial++) {
        char *byte = &run.bytes[seeded_below(trial % 2 ? run.length : 4096)], whole = *byte;
        *byte = (char)seeded_below(256);
        struct error *error = try_open_bytes(run.bytes, run.length);
        refused += error != NULL;
        if (error)
            assert_refused(error, "odd.assay");
        *byte = whole;
    }
    assert_in_range(refused, 10, 490);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(gives_back_every_kind_of_value),
        IN_SCRATCH_FOLDER(takes_every_name_literally),
        IN_SCRATCH_FOLDER(leaves_permissions_to_the_umask),
        IN_SCRATCH_FOLDER(does_nothing_after_its_first_failure),
        IN_SCRATCH_FOLDER(keeps_the_old_file_when_the_new_does_not_fit),
        IN_SCRATCH_FOLDER(refuses_other_files_by_name),
        IN_SCRATCH_FOLDER(refuses_a_newer_version),
        IN_SCRATCH_FOLDER(refuses_a_truncated_file),
        IN_SCRATCH_FOLDER(opens_or_refuses_by_name_when_fuzzed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
