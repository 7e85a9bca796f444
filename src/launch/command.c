#include "launch/command.h"

#include "base/file.h"
#include "record/launchers.h"
#include "record/words.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

// Lists of words between spaces. Options are listed without their dashes.
static const char wrappers[] = " env time nice nohup numactl taskset stdbuf timeout setsid ionice ";
static const char rank_options[] = " n np ntasks ";
static const char two_value_options[] = " mca gmca omca pmixmca prtemca genv env ";
// Only those whose value might also be the name of a program.
static const char one_value_options[] =
    " A D H J M d e f i o p q w x account am app bind-to bootstrap bootstrap-exec chdir comment"
    " container default-hostfile envlist exp expo expor nodefile tmpdir tune"
    " configfile constraint cpu-bind error export genvlist host hostfile hosts iface input job-name"
    " launcher launcher-exec machinefile map-by mpi nodelist output output-filename partition path"
    " prefix qos rank-by rankfile reservation rf rmk task-epilog task-prolog wd wdir ";
static const char no_value_options[] =
    " K O Q k l s u v allow-run-as-root display-map envall envnone exact exclusive genvall genvnone"
    " kill-on-bad-exit label nolocal overcommit overlap oversubscribe prepend-rank pty quiet"
    " report-bindings tag-output unbuffered use-hwthread-cpus verbose ";

enum { MOST_RANKS = 1 << 28 };

static bool is_listed(const char *list, const char *word, size_t length)
{
    AUTO_FREE char *spaced = string_format(" %.*s ", (int)length, word);
    return strstr(list, spaced);
}

static bool is_executable(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return S_ISREG(status.st_mode) && !access(path, X_OK);
}

char *program_find(const char *word)
{
    if (strchr(word, '/'))
        return is_executable(word) ? string_copy(word) : NULL;
    const char *folders = getenv("PATH");
    int cause = ENOENT;
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        AUTO_FREE char *path =
            string_format("%.*s/%s", length ? length : 1, length ? folder : ".", word);
        if (is_executable(path))
            return TAKE(path);
        if (errno == EACCES && !access(path, F_OK))
            cause = EACCES;
        folder += length;
        if (!*folder)
            break;
    }
    errno = cause;
    return NULL;
}

static void add_ranks(struct command *command, const char *digits)
{
    uint64_t count;
    if (digits && words_read_number(&digits, &count) && !*digits && count < MOST_RANKS &&
        command->rank_count < MOST_RANKS)
        command->rank_count += (int)count;
}

// Reads a launcher's option, and returns how many of the words after it are its values.
static int read_option(struct command *command, char *const *word)
{
    const char *name = *word + strspn(*word, "-");
    size_t length = strcspn(name, "=");
    if (is_listed(rank_options, name, length)) {
        add_ranks(command, name[length] ? name + length + 1 : word[1]);
        return !name[length];
    }
    if (name[0] == 'n')
        add_ranks(command, name + 1);
    if (name[length])
        return 0;
    if (is_listed(two_value_options, name, length))
        return word[1] && strchr(word[1], '=') ? 1 : 2;
    return is_listed(one_value_options, name, length);
}

// Launchers also look in the current folder.
static char *find_for(const struct command *command, const char *word)
{
    char *path = program_find(word);
    return !path && command->has_launcher && is_executable(word) ? string_copy(word) : path;
}

// Whether a word that is no program here could be the value of an option that is not listed. If
// not, it is a program that only the launcher can find, and the words after it are its own.
static bool may_be_value(const char *option, const char *word)
{
    const char *name = option + strspn(option, "-");
    return *option == '-' && *name && !strpbrk(name, "=0123456789") && !strchr(word, '/') &&
           !is_listed(no_value_options, name, strlen(name));
}

void command_init(struct command *command, char *const *words)
{
    *command = (struct command){0};
    enum { IN_WRAPPER, IN_LAUNCHER, IN_PROGRAM } place = IN_WRAPPER;
    char *const *first = words;
    bool is_past_options = false;
    for (int values = 0; *words; words++) {
        const char *name = path_last_part(*words);
        char *path;
        if (values) {
            values--;
        } else if (command->has_launcher && !strcmp(*words, ":")) {
            *VECTOR_ADD(&command->parts) = words - first;
            place = IN_LAUNCHER;
            is_past_options = false;
        } else if (place == IN_PROGRAM) {
            continue;
        } else if (**words == '-') {
            if (place == IN_LAUNCHER && !is_past_options)
                *VECTOR_ADD(&command->options) = words - first;
            if (place == IN_LAUNCHER)
                values = read_option(command, words);
        } else if (launcher_is_program(name) && !strchr(*words, '=')) {
            if (!command->has_launcher)
                *VECTOR_ADD(&command->parts) = words - first;
            is_past_options = command->has_launcher;
            command->has_launcher = true;
            place = IN_LAUNCHER;
        } else if (is_listed(wrappers, name, strlen(name))) {
            place = IN_WRAPPER;
        } else if ((path = find_for(command, *words))) {
            *VECTOR_ADD(&command->programs) = path;
            place = IN_PROGRAM;
        } else if (place == IN_LAUNCHER) {
            is_past_options |= !may_be_value(words[-1], *words);
        }
    }
}

void command_deinit(struct command *command)
{
    VECTOR_EACH (program, &command->programs)
        free(*program);
    free(command->programs.items);
    free(command->options.items);
    free(command->parts.items);
}
