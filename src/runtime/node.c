#include "runtime/node.h"

#include "record/launchers.h"
#include "record/node.h"
#include "record/words.h"
#include "runtime/recording.h"
#include "runtime/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_TRIES = 50,
    // A thousand agents may be making their files on one file system at once.
    LONGEST_START_S = 30,
    LONGEST_HAND_OVER_S = 5,
    LOOKS_PER_S = 20,
};

static struct sockaddr_un address; // Zeroed on the home host.
static const struct settings *job;
// The agent gets only what it needs of the environment: not the user's LD_PRELOAD, for one.
static const char *const agent_variables[] = {SETTINGS_VARIABLE, "TMPDIR", "LD_LIBRARY_PATH",
                                              SLURM_JOB_VARIABLE, NULL};
static const char *agent_environment[sizeof agent_variables / sizeof *agent_variables];

static long new_socket(void)
{
    return SYS(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
}

// Gives the connection, or -errno. Anyone can bind an abstract name, so the agent's user is
// checked.
static long send_request(enum node_request request, time_t patience_s)
{
    struct ucred peer = {0};
    struct timeval patience = {.tv_sec = patience_s};
    long socket = new_socket();
    if (socket < 0)
        return socket;
    SYS(setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    long result = SYS(connect, socket, &address, sizeof address);
    if (result == 0)
        result = SYS(getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (result == 0)
        result = peer.uid == SYS(geteuid) ? SYS(sendto, socket, &(char){request}, 1, MSG_NOSIGNAL)
                                          : -EACCES;
    if (result < 0)
        SYS(close, socket);
    return result < 0 ? result : socket;
}

static bool is_peer_stopped(long socket)
{
    struct ucred peer = {0};
    char path[32], stat[64];
    SYS(getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    struct words words = words_over(path, sizeof path);
    words_add(&words, "/proc/");
    words_add_number(&words, peer.pid);
    words_add(&words, "/stat");
    if (!sys_read_file(path, stat, sizeof stat))
        return false;
    const char *state = stat; // It follows the name, which is in brackets.
    while (*state && *state++ != ')') {
    }
    return state[0] == ' ' && state[1] == 'T';
}

// The length of the answer; 0 if the agent hung up, and negative if it is silent or stopped.
static long await_answer(long socket, time_t patience_s, char *out, size_t capacity)
{
    struct pollfd event = {.fd = (int)socket, .events = POLLIN};
    long result = 0;
    for (time_t looks = 0; result == 0; looks++) {
        if (looks == patience_s * LOOKS_PER_S || (looks && is_peer_stopped(socket)))
            return -ETIMEDOUT;
        struct timespec pause = {.tv_nsec = 1000000000 / LOOKS_PER_S}; // The kernel counts it down.
        while ((result = SYS(ppoll, &event, 1, &pause, NULL)) == -EINTR) {
        }
    }
    if (result > 0)
        result = SYS(read, socket, out, capacity);
    return result > 0 ? result : 0;
}

// With no signal at its end, so that the program never learns of it.
static long fork_unseen(void)
{
    return SYS(clone, 0);
}

static void keep_agent_environment(char *const *environment)
{
    const char **kept = agent_environment;
    for (const char *const *name = agent_variables; *name; name++) {
        const char *value = environment_value(environment, *name);
        if (value)
            *kept++ = value - strlen(*name) - 1;
    }
}

static void become_agent(long listener)
{
    SYS(dup3, listener, STDIN_FILENO, 0);
    SYS(fcntl, STDIN_FILENO, F_SETFD, 0);
    SYS(close, STDOUT_FILENO);
    SYS(close, STDERR_FILENO);
    SYS(execve, job->assay, ((const char *[]){job->assay, AS_NODE_AGENT, NULL}), agent_environment);
}

static void detach_agent(long listener)
{
    long middle = fork_unseen();
    if (middle == 0) {
        SYS(setsid);
        if (fork_unseen() == 0)
            become_agent(listener);
        SYS(exit_group, 0);
    }
    while (middle > 0 && SYS(wait4, middle, NULL, __WALL) == -EINTR) {
    }
}

static bool may(const char *path, int use)
{
    return SYS(faccessat, AT_FDCWD, path, use) == 0;
}

// Does nothing if the node has an agent, and returns false if it cannot have one. Only the process
// that holds the socket asks the shared file system.
static bool start_agent(void)
{
    long listener = new_socket();
    bool is_ours =
        SYS(bind, listener, &address, sizeof address) == 0 && SYS(listen, listener, SOMAXCONN) == 0;
    bool is_possible = !is_ours || (may(job->run_folder, W_OK) && may(job->assay, X_OK));
    if (is_ours && is_possible)
        detach_agent(listener);
    SYS(close, listener);
    return is_possible;
}

// Gives the connection, which the caller closes once the process's file is there; or -1.
static long ask_for_folder(struct settings *settings)
{
    // An agent that is leaving hangs up on those who wait, and then the first of them starts
    // another.
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        long socket = send_request(NODE_STARTING, LONGEST_START_S);
        if (socket == -ECONNREFUSED ? !start_agent()
                                    : socket < 0 && socket != -EPIPE && socket != -ECONNRESET)
            return -1;
        if (socket < 0) {
            SYS(nanosleep, &(struct timespec){.tv_nsec = tries * 100000});
            continue;
        }
        long length =
            await_answer(socket, LONGEST_START_S, settings->folder, sizeof settings->folder);
        if (length > 1 && !settings->folder[length - 1])
            return socket;
        SYS(close, socket);
        if (length)
            return -1;
    }
    return -1;
}

void node_start(struct settings *settings, char *const *environment, void (*start_record)(void))
{
    struct raw_process here = {0};
    recording_identify(&here);
    // A scheduler may give each step of a job a /tmp of its own.
    if (raw_checksum(here.host, strlen(here.host)) == settings->home &&
        may(settings->folder, W_OK)) {
        start_record();
        return;
    }
    address = node_address(settings->token, here.host, here.pid_namespace);
    job = settings;
    keep_agent_environment(environment);
    long connection = ask_for_folder(settings);
    if (connection < 0)
        return;
    start_record();
    SYS(close, connection);
}

bool node_is_remote(void)
{
    return address.sun_family;
}

void node_hand_over(void)
{
    long socket = node_is_remote() ? send_request(NODE_ENDING, LONGEST_HAND_OVER_S) : -1;
    // An agent that has left its folder behind was killed, and a new one will take that over.
    if (socket == -ECONNREFUSED && may(job->folder, W_OK) && start_agent())
        socket = send_request(NODE_ENDING, LONGEST_HAND_OVER_S);
    if (socket < 0)
        return;
    await_answer(socket, LONGEST_HAND_OVER_S, &(char){0}, 1);
    SYS(close, socket);
}
