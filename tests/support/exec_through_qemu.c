/*
 * Preloaded by scripts/platforms, this hands each program for aarch64 to qemu, and logs its path.
 * The kernel then needs no handler. Nor does the launcher need a wrapper, which would take the
 * place by which it knows its name and its root.
 *
 * Python and the shells start programs with these two functions. QEMU and LOG are paths.
 */
#define _GNU_SOURCE 1

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static bool is_for_aarch64(const char *path)
{
    Elf64_Ehdr header;
    int file = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_NONBLOCK) : -1;
    if (file < 0) return false;
    bool is_whole = read(file, &header, sizeof header) == sizeof header;
    close(file);
    return is_whole && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == EM_AARCH64;
}

static bool log_start(const char *path)
{
    struct rlimit size; /* A test that limits it does not mean this log. */
    if (getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur != RLIM_INFINITY) return true;
    struct iovec line[] = {{(char *)path, strlen(path)}, {"\n", 1}};
    int file = open(LOG, O_WRONLY | O_APPEND | O_CLOEXEC);
    return file >= 0 && writev(file, line, 2) > 0;
}

/* This may run after a vfork, so it allocates nothing. */
int execve(const char *path, char *const argv[], char *const envp[])
{
    if (!argv[0] || !is_for_aarch64(path)) return (int)syscall(SYS_execve, path, argv, envp);
    if (!log_start(path)) return -1;
    size_t count = 1;
    while (argv[count]) count++;
    const char *first[] = {QEMU, "-0", argv[0], path};
    const char *command[sizeof first / sizeof *first + count];
    memcpy(command, first, sizeof first);
    memcpy(command + sizeof first / sizeof *first, argv + 1, count * sizeof *argv);
    return (int)syscall(SYS_execve, QEMU, command, envp);
}

int execv(const char *path, char *const argv[]) { return execve(path, argv, environ); }
