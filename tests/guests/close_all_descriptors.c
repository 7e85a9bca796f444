// Relies on owning every descriptor number after closing all but the standard three.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

enum { FILES = 40 };

int main(void)
{
    long limit = sysconf(_SC_OPEN_MAX);
    burn(100);
    for (int fd = 3; fd < limit && fd < 65536; fd++)
        close(fd);
    for (int i = 0; i < FILES; i++) {
        FILE *file = tmpfile();
        check(file && fileno(file) == 3 + i, "a new file did not get the lowest free descriptor");
        check(pwrite(3 + i, "payload", 7, 0) == 7, "a new file was closed or replaced");
    }
    burn(300);
    for (int fd = 3; fd < 3 + FILES; fd++) {
        char text[16] = "";
        struct stat info;
        check(!fstat(fd, &info) && S_ISREG(info.st_mode), "a file was closed or replaced");
        check(lseek(fd, 0, SEEK_CUR) == 0, "something else read or wrote one of the files");
        check(read(fd, text, 15) == 7 && !strcmp(text, "payload"), "a file's contents changed");
    }
    // From here on, anything written to these descriptors during exit shows up in the output.
    for (int fd = 3; fd < 3 + FILES; fd++)
        dup2(1, fd);
    puts("ok");
}
