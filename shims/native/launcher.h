/*
 * The native shim. It decides nothing: it checks that all which the Python resolver looked at
 * for a saved decision is as it was, and then execs. On any difference or doubt it execs Python.
 *
 * tenv/shim/saved.py writes the files that this reads, and tenv/world.py explains each letter.
 */
#define _DEFAULT_SOURCE 1
#define _DARWIN_C_SOURCE 1
#define _FILE_OFFSET_BITS 64

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

#define PROTOCOL "1"
#define FAILURE 42

struct call {
    const char *shim;
    char directory[PATH_MAX];
    int count; /* of the tool's arguments, without its name */
    char **arguments;
};

struct entry {
    char letter;
    char *subject, *value;
};

static inline bool same(const char *a, const char *b) { return strcmp(a, b) == 0; }

/* basics.c */
bool is_number(const char *text, long long number);
bool join(char out[PATH_MAX], const char *first, const char *second);
char *read_file(const char *path, size_t *size, bool must_be_private);
char kind_of(const char *path);
long long checksum_of(const char *data, size_t size);
_Noreturn void fail(const char *program, const char *next_step);

/* checks.c */
bool entry_holds(const struct call *call, struct entry entry);

/* decision.c */
bool find_slot(const struct call *call, bool for_any_word, char slot[PATH_MAX]);
void repeat_decision(const struct call *call, const char *slot, char **argv);
