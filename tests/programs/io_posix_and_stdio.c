// Moves a known number of bytes through each file, by every way that the C library offers.
#define _GNU_SOURCE
#include "timing.h"

#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

static char block[100000];
static volatile int sink;

static void posix(void)
{
    struct iovec parts[] = {{block, 100}, {block, 200}};
    int file = open("./posix", O_RDWR | O_CREAT, 0600), copy = creat("copy", 0600);
    require(write(file, block, 1000) + pwrite(file, block, 20, 0) + writev(file, parts, 2) == 1320);
    require(lseek(file, 0, SEEK_SET) == 0 && read(file, block, 7) + readv(file, parts, 2) == 307);
    require(pread(file, block, sizeof block, 1290) == 10 && sendfile(copy, file, NULL, 50) == 50);
    int twin = dup(file);
    require(!close(file) && write(twin, block, 5) == 5 && !close(twin) && !close(copy));
}

static void streams(void)
{
    FILE *stream = fopen("stream", "w");
    for (int i = 0; i < 10000; i++)
        fprintf(stream, "%05d\n", i);
    require(fwrite(block, sizeof block, 1, stream) == 1 && freopen("stream", "r", stream));
    while (fgetc(stream) != EOF) {
    }
    require(!fclose(stream) && (stream = fopen("wide", "w")) && fwprintf(stream, L"%10d", 1) == 10);
    require(!fclose(stream) &&
            (stream = popen("exec head -c 33 /dev/zero", "r"))); // NOLINT(cert-env33-c)
    require(fread(block, 1, sizeof block, stream) == 33 && !pclose(stream));
    fputs("flushed at exit", fopen("left_open", "w"));
}

// A descriptor's number passes from one file to the next, past the calls that name files.
static void reused_numbers(void)
{
    int ends[2], folder = open(".", O_RDONLY),
                 file = openat(folder, "first", O_WRONLY | O_CREAT, 0600);
    require(write(file, block, 3) == 3 && !fclose(fdopen(file, "w")));
    require(!pipe(ends) && ends[0] == file && write(ends[1], block, 9) == 9 &&
            read(file, block, 9) == 9);
    require(dup2(creat("second", 0600), file) == file && write(file, block, 4) == 4);
    if (fork() == 0)
        _exit(write(file, block, 40) != 40);
    wait(NULL);
#if __GLIBC_PREREQ(2, 34)
    closefrom(folder);
#else
    require(!close(folder) && !close(ends[0]) && !close(ends[1]));
#endif
}

static void sockets_and_pipes(void)
{
    int ends[2], file = open("posix", O_RDONLY);
    require(!syscall(SYS_close, file) && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) &&
            ends[0] == file);
    require(send(ends[0], block, 10, 0) == 10 && recv(ends[1], block, 10, MSG_PEEK) == 10);
    require(recv(ends[1], block, 10, 0) == 10);
    FILE *reader = popen("read -r line; :", "w"); // NOLINT(cert-env33-c)
    require(reader && fputs("abc\n", reader) >= 0 && !pclose(reader));
}

static void failures(void)
{
    struct stat status;
    for (int i = 0; i < 3; i++)
        require(open("absent", O_RDONLY) < 0 && stat("absent", &status) < 0 &&
                !stat("posix", &status));
    require(!fopen("absent", "r"));
}

// These reach `write` with the same return address and the same stack pointer.
__attribute__((noinline)) static void emit(int file, size_t bytes)
{
    sink = (int)write(file, block, bytes);
}

__attribute__((noinline)) static void from_left(int file)
{
    emit(file, 1);
    sink = 1;
}

__attribute__((noinline)) static void from_right(int file)
{
    emit(file, 2);
    sink = 2;
}

static sigjmp_buf timed_out;

static void on_alarm(int number)
{
    siglongjmp(timed_out, number);
}

// The calls that follow one that never returned must still be seen.
static void jump_out_of_read(void)
{
    int ends[2];
    require(!pipe(ends));
    signal(SIGALRM, on_alarm);
    if (!sigsetjmp(timed_out, 1)) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
        sink = (int)read(ends[0], block, 1);
    }
}

int main(void)
{
    jump_out_of_read();
    posix();
    reused_numbers();
    sockets_and_pipes();
    failures();
    int file = creat("sides", 0600);
    for (int i = 0; i < 300; i++)
        (i % 3 ? from_left : from_right)(file);
    streams();
    return 0;
}
