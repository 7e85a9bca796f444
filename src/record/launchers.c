#include "record/launchers.h"

#include "record/words.h"

#include <limits.h>

const struct launcher_variables launcher_variables[] = {
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    {"PMI_RANK", "PMI_SIZE", {NULL, NULL}},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", {"FLUX_JOB_ID", NULL}},
    {"PALS_RANKID", "PMI_SIZE", {"PALS_APID", NULL}},
    {"ALPS_APP_PE", NULL, {"ALPS_APP_ID", NULL}},
    {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", {"LSB_JOBID", "PMIX_NAMESPACE"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
};
const size_t launcher_count = sizeof launcher_variables / sizeof *launcher_variables;

const char *environment_value(char *const *environment, const char *name)
{
    for (; name && environment && *environment; environment++) {
        const char *rest = words_after(*environment, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

static int number_in(char *const *environment, const char *name)
{
    const char *digits = environment_value(environment, name);
    long number = 0;
    if (!digits || !*digits)
        return -1;
    for (; *digits >= '0' && *digits <= '9' && number <= INT_MAX; digits++)
        number = 10 * number + (*digits - '0');
    return *digits || number > INT_MAX ? -1 : (int)number;
}

// Slurm gives SLURM_PROCID to batch scripts and interactive shells too. They have no step id, or
// one that is too large to be a real step's, or a terminal of their own.
static bool is_slurm_shell(char *const *environment, const char *rank_variable)
{
    return words_begin(rank_variable, "SLURM_") &&
           (number_in(environment, "SLURM_STEP_ID") < 0 ||
            environment_value(environment, "SLURM_PTY_PORT"));
}

struct launcher_rank launcher_rank_in(char *const *environment)
{
    for (size_t i = 0; i < launcher_count; i++) {
        const struct launcher_variables *names = &launcher_variables[i];
        int rank = number_in(environment, names->rank);
        if (rank >= 0 && !is_slurm_shell(environment, names->rank))
            return (struct launcher_rank){(int)i, rank, number_in(environment, names->size)};
    }
    return (struct launcher_rank){-1, -1, -1};
}

// Distributions tell their launchers apart as mpirun.openmpi and mpiexec.hydra. A user's srun.x is
// not one.
static bool is_named(const char *name, const char *launcher)
{
    static const char *const suffixes[] = {"",         ".openmpi",  ".mpich", ".hydra", ".gforker",
                                           ".mvapich", ".mvapich2", ".lam",   ".real",  ".bin"};
    const char *rest = words_after(name, launcher), *end = NULL;
    for (size_t i = 0; rest && i < sizeof suffixes / sizeof *suffixes; i++)
        if ((end = words_after(rest, suffixes[i])) && !*end)
            return true;
    return false;
}

bool launcher_is_program(const char *name)
{
    static const char *const names[] = {
        "mpirun",    "mpiexec",         "orterun",
        "orted",     "prterun",         "prte",
        "prted",     "hydra_pmi_proxy", "hydra_bstrap_proxy",
        "pmi_proxy", "mpirun_rsh",      "mpispawn",
        "srun",      "slurmstepd",      "aprun",
        "jsrun",     "flux-shell",      "palsd",
        "assay",
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (is_named(name, names[i]))
            return true;
    return false;
}

enum launcher_family launcher_family_of(const char *name, const char *called)
{
    if (is_named(name, "orterun") || is_named(called, "prterun"))
        return LAUNCHER_OPEN_MPI;
    if (is_named(name, "mpiexec.hydra"))
        return LAUNCHER_HYDRA;
    return is_named(name, "srun") ? LAUNCHER_SRUN : LAUNCHER_OTHER;
}
