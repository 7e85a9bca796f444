#include "record/node.h"

#include "record/words.h"

struct sockaddr_un node_address(uint64_t token, const char *host, uint64_t pid_namespace)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct words name = words_over(address.sun_path + 1, sizeof address.sun_path - 1);
    words_add(&name, "assay-node-");
    words_add_hex(&name, token);
    words_add(&name, "-");
    words_add_hex(&name, pid_namespace);
    words_add(&name, "-");
    words_add(&name, host);
    return address;
}
