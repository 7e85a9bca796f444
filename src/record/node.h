// How a process meets the agent of a node that assay reached only through the environment.
//
// The agent listens on an abstract Unix socket, which needs no folder and goes with its holder. The
// process that can bind it starts the agent. Each connection carries one request.
// The agent calls listen again, so that callers get its pid and can see whether it is stopped.
#pragma once

#include "record/process.h"

#include <sys/socket.h>
#include <sys/un.h>

enum node_request {
    // The answer is the folder to record in, with its NUL; it is empty if there is none. The
    // process hangs up once its file is there.
    NODE_STARTING = 's',
    // The agent hangs up once the process's record is safe. A scheduler may then kill the agent.
    NODE_ENDING = 'e',
};

// An agent can watch only the processes of its own pid namespace.
struct sockaddr_un node_address(uint64_t token, const char *host, uint64_t pid_namespace);
