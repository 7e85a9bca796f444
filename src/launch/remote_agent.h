// The agent of a node that assay reached only through the environment (record/node.h).
#pragma once

// Serves the socket on standard input until the node's last process has ended.
void remote_agent_run(void);
