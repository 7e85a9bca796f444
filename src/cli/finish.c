#include "cli/finish.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/quote.h"
#include "cli/messages.h"
#include "launch/claim.h"
#include "launch/job_folder.h"
#include "launch/run_name.h"
#include "merge/merge.h"
#include "report/report.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

struct progress {
    const char *folder;
    bool is_quiet;
    bool is_terminal;
    bool has_open_line;
    uint64_t start_ns;
    uint64_t next_look_ns;
    uint64_t next_line_ns;
};

static void progress_clear(struct progress *progress)
{
    if (progress->has_open_line)
        fputs("\r\033[K", stderr);
    progress->has_open_line = false;
}

static bool take_interrupt(void)
{
    sigset_t interrupt;
    struct sigaction action;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    return sigtimedwait(&interrupt, NULL, &(struct timespec){0}) == SIGINT &&
           !sigaction(SIGINT, NULL, &action) && action.sa_handler != SIG_IGN;
}

// After a job, signals are held. A Ctrl-C in the merge's first second was still meant for the job.
static void stop_if_interrupted(struct progress *progress, bool is_first_look)
{
    if (!take_interrupt() || is_first_look)
        return;
    AUTO_FREE char *word = quote_for_shell(progress->folder);
    progress_clear(progress);
    say("the merge was interrupted. The raw records are kept: go on with `assay merge %s`", word);
    _exit(128 + SIGINT);
}

static void show_progress(void *context, const char *stage, size_t done, size_t total)
{
    struct progress *progress = context;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns < progress->start_ns + SECOND_NS || now_ns < progress->next_look_ns)
        return;
    stop_if_interrupted(progress, !progress->next_look_ns);
    progress->next_look_ns = now_ns + 200 * MILLISECOND_NS;
    AUTO_FREE char *claim = string_format("%s/" JOB_MERGE_CLAIM, progress->folder);
    claim_renew(claim);
    if (progress->is_quiet || now_ns < progress->next_line_ns)
        return;
    if (progress->is_terminal) {
        fprintf(stderr, "\rassay: %s: %zu of %zu\033[K", stage, done, total);
        progress->has_open_line = true;
    } else {
        // A log gets a line each time the wait has tripled.
        say("%s: %zu of %zu", stage, done, total);
        progress->next_line_ns = now_ns + 2 * (now_ns - progress->start_ns);
    }
}

static struct error *merge_with_progress(const char *folder, const char *run_path,
                                         const struct finish_options *options, struct store **out)
{
    AUTO_FREE char *work_folder = path_parent(run_path);
    AUTO(progress_clear)
    struct progress progress = {.folder = folder,
                                .is_quiet = options->is_quiet,
                                .is_terminal = isatty(STDERR_FILENO),
                                .start_ns = clock_ns(CLOCK_MONOTONIC)};
    struct merge_options merging = {.leaves_out_source = options->leaves_out_source,
                                    .job_is_running = options->job_is_running,
                                    .cause = options->cause,
                                    .work_folder = work_folder,
                                    .progress = show_progress,
                                    .context = &progress};
    return merge_folder(folder, &merging, out);
}

static struct error *write_page(const struct report *report, const char *run_path,
                                const char *page_path)
{
    AUTO_TEXT struct text page = {0};
    report_render(report, &(struct report_options){REPORT_HTML, .run_path = run_path}, &page);
    struct error *error = file_write(page_path, page.bytes, page.length);
    if (error)
        unlink(page_path);
    return error;
}

static void print_summary(const struct report *report, const char *run_path)
{
    AUTO_TEXT struct text summary = {0};
    report_render(report, &(struct report_options){REPORT_SUMMARY, .run_path = run_path}, &summary);
    fprintf(stderr, "\n%s\n", text_string(&summary));
}

static struct error *save(struct store *store, const char *name, const char *run_path)
{
    TRY(run_name_clear(name));
    return store_save(store, run_path);
}

static bool went_well(struct error *error)
{
    return !exit_status_of(error);
}

static bool present(struct store *store, const char *name, const char *run_path, bool is_quiet)
{
    AUTO_FREE char *page_path = string_format("%s" RUN_PAGE_SUFFIX, name);
    AUTO_FREE char *word = quote_for_shell(run_path);
    AUTO_REPORT struct report *report = NULL;
    if (!went_well(error_remedy(report_create(store, true, &report),
                                "The run is safe: read it with `assay report %s`", word)))
        return false;
    bool has_page = went_well(error_remedy(
        write_page(report, run_path, page_path),
        "The run is safe: make its page with `assay report %s --format html -o FILE`", word));
    if (is_quiet)
        return has_page;
    print_summary(report, run_path);
    if (has_page)
        say("wrote %s and %s. Next: assay view %s", run_path, page_path, word);
    else
        say("wrote %s. Next: assay report %s", run_path, word);
    return has_page;
}

bool finish_store(struct store *store, const char *name, bool is_quiet)
{
    AUTO_FREE char *run_path = string_format("%s" RUN_SUFFIX, name);
    return went_well(save(store, name, run_path)) && present(store, name, run_path, is_quiet);
}

bool finish_run(const char *folder, const char *name, const struct finish_options *options)
{
    AUTO_FREE char *run_path = string_format("%s" RUN_SUFFIX, name);
    AUTO_FREE char *word = quote_for_shell(folder);
    AUTO_STORE struct store *store = NULL;
    if (!went_well(merge_with_progress(folder, run_path, options, &store)))
        return false;
    if (!went_well(error_remedy(save(store, name, run_path),
                                "The raw records are kept: make room, or merge them elsewhere with "
                                "`assay merge %s -o FOLDER/NAME`",
                                word)))
        return false;
    // This comes first, since on a full disk it makes room for the page.
    AUTO_ERROR struct error *kept = options->keeps_folder ? NULL : job_folder_remove(folder);
    if (kept)
        say("%s. The run file is whole, and needs nothing that is left there", kept->message);
    return present(store, name, run_path, options->is_quiet);
}
