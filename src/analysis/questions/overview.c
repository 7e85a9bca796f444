// Plain answers about the job as a whole, from what the other questions found.
#include "analysis/advice.h"
#include "analysis/hosts.h"
#include "analysis/questions.h"
#include "base/units.h"

enum judgement { YES, PARTLY, NO, UNKNOWN };

static const char *const judgement_keys[] = {"yes", "partly", "no", "unknown"};
static const char *const judgement_words[] = {"Yes", "Partly", "No", "Cannot tell"};

static const double good_core_use = 0.75, poor_core_use = 0.45, nearly_full = 0.9;
static const double good_efficiency = 0.8, poor_efficiency = 0.5, least_speed_up = 1.2;
static const double slight_delay = 0.05, heavy_delay = 0.2;

enum { FEW_SAMPLES = 100 };

// clang-format off
#define ANSWER_FORM(its_key, ...)                                                        \
    {.key = "answers." its_key, .layout = LAYOUT_RECORD,                                 \
     .columns = COLUMNS({"answer", NULL, UNIT_TEXT, 0}, {"message", NULL, UNIT_TEXT, 0}, \
                        __VA_ARGS__)}
#define SHARE(its_key) {its_key, NULL, UNIT_SHARE, 0}
// clang-format on

static const struct form machine_form =
    ANSWER_FORM("suits_machine", SHARE("core_use"), SHARE("vector_share"), SHARE("memory_use"));
static const struct form ranks_form = ANSWER_FORM("gains_from_ranks", SHARE("parallel_efficiency"));
static const struct form delay_form =
    ANSWER_FORM("held_by_io_or_network", SHARE("io_share"), SHARE("communication_share"));
static const struct form change_form = ANSWER_FORM(
    "change_first", {"gain_s", NULL, UNIT_SECONDS, 0}, {"gain_is_bound", NULL, UNIT_FLAG, 0});

// Takes the reason's text over, and gives it back.
static const char *add_answer(struct document *document, struct answer answer, struct text *reason)
{
    answer.reason = document_own(document, text_take(reason));
    return (*VECTOR_ADD(&document->answers) = answer).reason;
}

static enum judgement judge_high(double figure, double good, double poor)
{
    return isnan(figure) ? UNKNOWN : figure >= good ? YES : figure >= poor ? PARTLY : NO;
}

// Of a rank, less the start and end of MPI, which do not grow with the work.
static double working_s(const struct split *split)
{
    return split_total(split) - split->seconds[ACTIVITY_MPI_SETUP];
}

static double add_core_use(struct text *out, const struct profile *profile,
                           const struct hosts *hosts)
{
    double cpu_count = 0, compute_s = 0;
    VECTOR_EACH (host, &hosts->all)
        cpu_count += host->cpu_count;
    VECTOR_EACH (site, &profile->sites)
        compute_s += site->operation->activity == ACTIVITY_COMPUTE ? site->amounts.time_s : 0;
    double busy = share_of(compute_s, working_s(&profile->split));
    double use = share_of(busy > cpu_count ? cpu_count : busy, cpu_count);
    if (isnan(use))
        text_add(out, "The use of cores was not measured.");
    else
        text_addf(out, "On average it computes on %.1f of %.0f CPU%s (%.0f%%).", use * cpu_count,
                  cpu_count, cpu_count > 1 ? "s" : "", 100 * use);
    return use;
}

static double add_vector_use(struct text *out, const struct document *document)
{
    const struct section *loops = document_find_section(document, "loops");
    double time_s = 0, vector_s = 0;
    for (size_t row = 0; loops && row < loops->row_count; row++) {
        double share = section_figure(loops, row, "vector_share");
        time_s += isnan(share) ? 0 : section_figure(loops, row, "self_s");
        vector_s += isnan(share) ? 0 : share * section_figure(loops, row, "self_s");
    }
    double share = share_of(vector_s, time_s);
    if (isnan(share))
        text_add(out, " The use of vectors was not measured.");
    else
        text_addf(out, " In its loops, %.0f%% of the arithmetic uses vectors.", 100 * share);
    return share;
}

static double add_memory_use(struct text *out, const struct hosts *hosts)
{
    const struct host *fullest = NULL;
    double use = NAN;
    VECTOR_EACH (host, &hosts->all) {
        double own = share_of(host->sum_peak_rss_bytes, host->memory_bytes);
        if (!isnan(own) && (!fullest || own > use)) {
            fullest = host;
            use = own;
        }
    }
    if (fullest)
        text_addf(out, " It needs %s of the %s %s of memory.",
                  format_bytes(fullest->sum_peak_rss_bytes).text,
                  hosts->all.count > 1 ? "fullest node's" : "node's",
                  format_bytes(fullest->memory_bytes).text);
    else
        text_add(out, " The share of the node's memory was not measured.");
    return use;
}

// Returns whether some advice says that the cores are busy to little effect.
static bool add_misfit(struct text *out, const struct document *document)
{
    static const struct {
        const char *kind;
        const char *sentence;
    } misfits[] = {
        {"oversubscription", "Its threads or ranks have to share cores."},
        {"memory_bound", "A hot loop waits for memory."},
        {"scalar_loop", "A hot loop leaves the CPU's vectors unused."},
        {"denormals", "Denormal numbers slow this CPU down."},
    };
    size_t length = out->length;
    for (size_t i = 0; i < COUNT_OF(misfits); i++) {
        const struct finding *advice = document_find_advice(document, misfits[i].kind);
        if (advice && advice->gain_s >= heavy_delay * document->wall_s)
            text_addf(out, " %s", misfits[i].sentence);
    }
    return out->length > length;
}

static void answer_machine(const struct profile *profile, const struct hosts *hosts,
                           struct document *document)
{
    struct text reason = {0};
    double core_use = add_core_use(&reason, profile, hosts);
    double vector_share = add_vector_use(&reason, document);
    double memory_use = add_memory_use(&reason, hosts);
    enum judgement judgement = judge_high(core_use, good_core_use, poor_core_use);
    if ((add_misfit(&reason, document) || memory_use > nearly_full) && judgement == YES)
        judgement = PARTLY;
    const char *message =
        add_answer(document,
                   (struct answer){"Does this job suit this machine?", "Suits machine?",
                                   judgement_words[judgement],
                                   .is_worrying = judgement == PARTLY || judgement == NO},
                   &reason);
    SECTION_ADD_ROW(document_add_section(document, &machine_form), TEXT(judgement_keys[judgement]),
                    TEXT(message), NUMBER(core_use), NUMBER(vector_share), NUMBER(memory_use));
}

static double efficiency_of(const struct document *document, const char *key)
{
    return section_figure(document_find_section(document, "efficiency"), 0, key);
}

static enum judgement judge_ranks(struct text *out, double rank_count,
                                  const struct document *document)
{
    double parallel = efficiency_of(document, "parallel");
    if (rank_count < 2 || isnan(parallel)) {
        text_add(out, rank_count < 2 ? "It ran as one rank."
                                     : "Parallel efficiency was not measured. That needs every "
                                       "rank's main thread, from MPI_Init to MPI_Finalize.");
        return UNKNOWN;
    }
    text_addf(out,
              "Parallel efficiency is %.0f%%: load balance %.0f%%, communication %.0f%%. One run "
              "gives only an indication, so compare a run with half as many ranks.",
              100 * parallel, 100 * efficiency_of(document, "load_balance"),
              100 * efficiency_of(document, "communication"));
    const struct finding *crowding = document_find_advice(document, "oversubscription");
    if (!crowding || crowding->gain_s < heavy_delay * document->wall_s)
        return judge_high(parallel, good_efficiency,
                          fmax(poor_efficiency, least_speed_up / rank_count));
    text_add(out, " Here it misleads, since waiting for a core counts as work.");
    return UNKNOWN;
}

static void answer_rank_count(struct document *document)
{
    struct text reason = {0};
    double count = section_figure(document_find_section(document, "run"), 0, "rank_count");
    enum judgement judgement = judge_ranks(&reason, count, document);
    const char *message = add_answer(
        document,
        (struct answer){"Does it gain from this many ranks?",
                        count > 1 ? "Gains from ranks?" : NULL, judgement_words[judgement],
                        .is_worrying = judgement == PARTLY || judgement == NO},
        &reason);
    SECTION_ADD_ROW(document_add_section(document, &ranks_form), TEXT(judgement_keys[judgement]),
                    TEXT(message), NUMBER(count > 1 ? efficiency_of(document, "parallel") : NAN));
}

// Reading a pipe or a socket is mostly waiting for whoever writes to it.
static bool is_listening(const struct profile *profile, const struct site *site)
{
    bool is_file = site->file && *profile->data_files.items[site->file] != '<';
    const char *kind = site->operation->kind;
    return !is_file && (strcmp(kind, "read") == 0 || strcmp(kind, "poll") == 0);
}

struct rank_io {
    double main_s;
    double listening_s;
    double others_s;
};

// Of the rank that has most, since the others wait for it. The I/O of other threads counts as far
// as the main thread waits.
static double add_io_share(struct text *out, const struct profile *profile)
{
    AUTO_FREE struct rank_io *ranks = memory_zeroed(profile->ranks.count, sizeof *ranks);
    VECTOR_EACH (site, &profile->sites) {
        if (site->operation->activity != ACTIVITY_IO)
            continue;
        bool listens = is_listening(profile, site);
        VECTOR_EACH (part, &site->by_rank) {
            struct rank_io *io = &ranks[part->rank];
            if (site->is_main)
                *(listens ? &io->listening_s : &io->main_s) += part->time_s;
            else if (!listens)
                io->others_s += part->time_s;
        }
    }
    double most = 0, most_listening = 0;
    VECTOR_EACH (rank, &profile->ranks) {
        const struct rank_io *io = &ranks[rank - profile->ranks.items];
        const double *seconds = rank->split.seconds;
        double wait_s = seconds[ACTIVITY_SYNC] + seconds[ACTIVITY_OTHER] + io->listening_s;
        double life_s = split_total(&rank->split);
        most = fmax(most, share_of(io->main_s + fmin(wait_s, io->others_s), life_s));
        most_listening = fmax(most_listening, share_of(io->listening_s, life_s));
    }
    text_addf(out, "I/O takes %.0f%% of the time%s.", 100 * most,
              profile->ranks.count > 1 && most >= 0.005 ? " on the rank that has most" : "");
    if (most_listening >= slight_delay)
        text_addf(out, " Waiting for input from pipes, sockets or a terminal takes %.0f%%.",
                  100 * most_listening);
    return most;
}

// Even the busiest rank spends this in MPI. It may be moving data, or waiting for its turn.
static double add_communication(struct text *out, const struct hosts *hosts,
                                const struct document *document)
{
    double share = 1 - efficiency_of(document, "communication");
    if (!isnan(share))
        text_addf(out, " Passing messages takes at most %.0f%%%s.", 100 * share,
                  hosts->all.count > 1 ? "" : ", all within one node");
    else if (document_find_section(document, "mpi.calls"))
        text_add(out, " The time to pass messages was not told from waiting.");
    else
        text_add(out, " No MPI calls were seen.");
    return share;
}

static void answer_delay(const struct profile *profile, const struct hosts *hosts,
                         struct document *document)
{
    struct text reason = {0};
    double io_share = add_io_share(&reason, profile);
    double communication = add_communication(&reason, hosts, document);
    bool is_proven = document_find_advice(document, "small_messages");
    enum judgement judgement =
        judge_high(fmax(io_share, is_proven ? communication : 0), heavy_delay, slight_delay);
    double in_mpi = share_of(profile->split.seconds[ACTIVITY_MPI], split_total(&profile->split));
    if (judgement == NO && hosts->all.count > 1 &&
        (isnan(communication) ? in_mpi : communication) >= 2 * slight_delay)
        judgement = UNKNOWN;
    const char *message =
        add_answer(document,
                   (struct answer){"Do I/O or the network hold it back?", "I/O or network bound?",
                                   judgement_words[judgement],
                                   .is_worrying = judgement == PARTLY || judgement == YES},
                   &reason);
    SECTION_ADD_ROW(document_add_section(document, &delay_form), TEXT(judgement_keys[judgement]),
                    TEXT(message), NUMBER(io_share), NUMBER(communication));
}

static void answer_change(struct document *document)
{
    const struct finding *first = document_find_advice(document, NULL);
    struct answer answer = {"What should change first?", .word = "Nothing found",
                            .reason = "No change that assay looks for would save 2% and 50 ms."};
    if (section_figure(document_find_section(document, "samples"), 0, "count") < FEW_SAMPLES)
        answer.reason =
            document_format(document, "%s It had few samples of the code to go by.", answer.reason);
    if (first) {
        AUTO_FREE char *place = advice_short_place(document, first);
        AUTO_FREE char *gain = advice_gain(document, first);
        answer.word = document_own(document, advice_title(first));
        answer.reason = document_format(document, "A cure%s %s.", place, gain);
        answer.is_worrying = true;
    }
    *VECTOR_ADD(&document->answers) = answer;
    SECTION_ADD_ROW(document_add_section(document, &change_form),
                    TEXT(first ? first->kind : "nothing"), TEXT(answer.reason),
                    NUMBER(first ? first->gain_s : NAN),
                    NUMBER(first ? first->gain_is_bound : NAN));
}

void answer_overview(const struct profile *profile, struct document *document)
{
    AUTO_HOSTS struct hosts hosts = hosts_of(profile);
    answer_machine(profile, &hosts, document);
    answer_rank_count(document);
    answer_delay(profile, &hosts, document);
    answer_change(document);
}
