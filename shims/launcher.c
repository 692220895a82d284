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
#define SLOTS 4096u
#define LARGEST_DECISION (1024 * 1024)
#define CHECKSUM_DIGITS 10
#define CHECKSUM_MODULUS 4294967291u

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

static bool same(const char *a, const char *b) { return strcmp(a, b) == 0; }

static bool is_number(const char *text, long long number)
{
    char *end;
    return strtoll(text, &end, 10) == number && end != text && *end == '\0';
}

static bool join(char out[PATH_MAX], const char *first, const char *second)
{
    size_t length = strlen(first), rest = strlen(second) + 1;
    if (length + rest > PATH_MAX) return false;
    memmove(out, first, length);
    memcpy(out + length, second, rest);
    return true;
}

/* A regular file's bytes, with a NUL added. A private one is ours, and only we can write it. */
static char *read_file(const char *path, size_t *size, bool must_be_private)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | (must_be_private ? O_NOFOLLOW : 0));
    struct stat status;
    char *data = NULL;
    if (file < 0) return NULL;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_DECISION
        && (!must_be_private || (status.st_uid == geteuid() && !(status.st_mode & 077)))) {
        *size = (size_t)status.st_size;
        data = malloc(*size + 1);
    }
    if (data && read(file, data, *size) == (ssize_t)*size) {
        data[*size] = '\0';
    } else {
        free(data);
        data = NULL;
    }
    close(file);
    return data;
}

/* Checks, one for each kind of thing that the resolver can look at. */

static const char *argument_at(const struct call *call, const char *index_text)
{
    long index = strtol(index_text, NULL, 10);
    return index >= 0 && index < call->count ? call->arguments[index] : NULL;
}

static bool prefix_count_holds(const struct call *call, const char *prefix, const char *count)
{
    int found = 0;
    for (int i = 0; i < call->count; i++)
        found += strncmp(call->arguments[i], prefix, strlen(prefix)) == 0;
    return is_number(count, found);
}

static bool position_holds(const struct call *call, const char *word, const char *position)
{
    for (int i = 0; i < call->count; i++)
        if (same(call->arguments[i], word)) return is_number(position, i);
    return *position == '\0';
}

/* `subject` is a name, "=" and the text. This cuts it up. */
static bool variable_contains(char *subject)
{
    char *text = strchr(subject, '=');
    if (!text) return false;
    *text++ = '\0';
    const char *value = getenv(subject);
    return value && strstr(value, text);
}

static char kind_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) return '-';
    if (S_ISREG(status.st_mode)) return status.st_mode & 0111 ? 'x' : 'f';
    return S_ISDIR(status.st_mode) ? 'd' : '?';
}

static bool is_absent(const char *path)
{
    struct stat status;
    return lstat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES);
}

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000u + (uint64_t)time.tv_nsec;
}

static bool stamp_holds(const char *path, char *stamp)
{
    struct stat status;
    if (stat(path, &status) != 0) return false;
    const uint64_t now[] = {(uint64_t)status.st_dev, (uint64_t)status.st_ino,
                            (uint64_t)status.st_size, nanoseconds(status.st_mtim),
                            nanoseconds(status.st_ctim)};
    for (size_t i = 0; i < sizeof now / sizeof *now; i++)
        if (strtoull(stamp, &stamp, 10) != now[i]) return false;
    return true;
}

static bool content_holds(const char *path, const char *content)
{
    size_t size;
    char *data = read_file(path, &size, false);
    bool holds = data && size == strlen(content) && same(data, content);
    free(data);
    return holds;
}

static long long checksum_of(const char *data, size_t size)
{
    const unsigned char *byte = (const unsigned char *)data, *end = byte + size;
    uint64_t sum = 0;
    for (size_t i = 0; i < size % 4; i++) sum = sum << 8 | *byte++;
    for (; byte < end; byte += 4) {
        uint32_t word = (uint32_t)byte[0] << 24 | (uint32_t)(byte[1] << 16 | byte[2] << 8 | byte[3]);
        sum = (sum << 32 | word) % CHECKSUM_MODULUS;
    }
    return (long long)sum;
}

/* `expected` is the size, a space and the checksum. */
static bool bytes_hold(const char *path, char *expected)
{
    size_t size;
    char *data = read_file(path, &size, false);
    bool holds = data && strtoull(expected, &expected, 10) == size
                 && is_number(expected, checksum_of(data, size));
    free(data);
    return holds;
}

static bool discards_output(void)
{
    struct stat output, null;
    return fstat(STDOUT_FILENO, &output) == 0 && S_ISCHR(output.st_mode)
           && stat("/dev/null", &null) == 0 && output.st_rdev == null.st_rdev;
}

/* `suffixes` is like ".tf|.tofu:", and an empty one matches every name. */
static bool has_suffix(const char *name, const char *suffixes)
{
    for (size_t size = strlen(name);; suffixes++) {
        size_t length = strcspn(suffixes, "|:");
        if (length <= size && memcmp(name + size - length, suffixes, length) == 0) return true;
        suffixes += length;
        if (*suffixes != '|') return false;
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* `names` is sorted and joined by slashes. This cuts it up. */
static bool listing_holds(const char *subject, char *names)
{
    const char *colon = strchr(subject, ':');
    char **expected = colon ? malloc((strlen(names) / 2 + 1) * sizeof *expected) : NULL;
    DIR *directory = expected ? opendir(colon + 1) : NULL;
    size_t count = 0, found = 0;
    bool holds = directory != NULL;
    for (char *name = strtok(names, "/"); holds && name; name = strtok(NULL, "/"))
        expected[count++] = name;
    while (holds) {
        errno = 0;
        const struct dirent *member = readdir(directory);
        if (!member) break;
        const char *name = member->d_name;
        if (same(name, ".") || same(name, "..") || !has_suffix(name, subject)) continue;
        holds = bsearch(&name, expected, count, sizeof *expected, compare_names) != NULL;
        found++;
    }
    holds = holds && errno == 0 && found == count;
    if (directory) closedir(directory);
    free(expected);
    return holds;
}

static bool entry_holds(const struct call *call, struct entry entry)
{
    char path[PATH_MAX];
    const char *text;
    switch (entry.letter) {
    case 'H': return same(entry.subject, PROTOCOL) && same(entry.value, call->shim);
    case 'T': return atoll(entry.subject) <= time(NULL) && time(NULL) < atoll(entry.value);
    case 'V': return text = getenv(entry.subject), same(text ? text : "", entry.value);
    case 'S': return text = getenv(entry.subject), is_number(entry.value, text && *text);
    case 'G': return is_number(entry.value, variable_contains(entry.subject));
    case 'U': return is_number(entry.value, !getenv(entry.subject));
    case 'A':
        text = argument_at(call, entry.subject);
        return text ? *entry.value == '=' && same(text, entry.value + 1) : *entry.value == '\0';
    case 'O':
        text = argument_at(call, entry.subject);
        return is_number(entry.value, text && (*text == '-' || *text == '\0'));
    case 'P': return prefix_count_holds(call, entry.subject, entry.value);
    case 'I': return position_holds(call, entry.subject, entry.value);
    case 'W': return same(call->directory, entry.value);
    case 'R': return same(realpath(entry.subject, path) ? path : "", entry.value);
    case 'N': return is_absent(entry.subject);
    case 'K': return kind_of(entry.subject) == *entry.value;
    case 'F': return stamp_holds(entry.subject, entry.value);
    case 'C': return content_holds(entry.subject, entry.value);
    case 'Z': return bytes_hold(entry.subject, entry.value);
    case 'L': return listing_holds(entry.subject, entry.value);
    case 'D': return is_number(entry.value, discards_output());
    default: return false;
    }
}

/* The saved decision. */

static bool next_entry(char **at, const char *end, struct entry *entry)
{
    char *fields[3];
    for (int i = 0; i < 3; i++) {
        char *stop = *at < end ? memchr(*at, '\0', (size_t)(end - *at)) : NULL;
        if (!stop) return false;
        fields[i] = *at;
        *at = stop + 1;
    }
    *entry = (struct entry){fields[0][0], fields[1], fields[2]};
    return true;
}

/* Where the decision's actions start, if all its checks hold and it ends in a program. */
static char *checked_actions(const struct call *call, char *data, size_t size)
{
    if (size <= CHECKSUM_DIGITS || *data != 'H') return NULL;
    const char *end = data + size - CHECKSUM_DIGITS;
    if (!is_number(end, checksum_of(data, size - CHECKSUM_DIGITS))) return NULL;
    char *actions = NULL;
    struct entry entry = {0};
    for (char *at = data, *start = at; next_entry(&at, end, &entry); start = at) {
        if (entry.letter == 'x') return at == end ? (actions ? actions : start) : NULL;
        if (entry.letter == 'e' || entry.letter == 'm' || entry.letter == 'w') {
            if (!actions) actions = start;
        } else if (actions || !entry_holds(call, entry)) {
            return NULL;
        }
    }
    return NULL;
}

/* As in tenv/shim/main.py. */
static int failure_status(void)
{
    const char *text = getenv("TENV_FAILURE_STATUS");
    if (!text || *text == '0' || strlen(text) > 3 || text[strspn(text, "0123456789")]) return FAILURE;
    int status = atoi(text);
    return status > 0 && status < 256 ? status : FAILURE;
}

static void fail(const char *program, const char *next_step)
{
    fprintf(stderr, "tenv: cannot run %s (%s); %s\n", program, strerror(errno), next_step);
    exit(failure_status());
}

/* The day of a version's last use. A store that cannot be written to is no failure. */
static void write_note(const char *path, const char *content)
{
    if (content_holds(path, content)) return;
    int file = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    if (file < 0) return;
    ssize_t size = write(file, content, strlen(content));
    if (size > 0 && ftruncate(file, size) != 0) unlink(path);
    close(file);
}

/* Returns only where the saved decision cannot be used. */
static void repeat_decision(const struct call *call, const char *slot, char **argv)
{
    size_t size;
    char *data = read_file(slot, &size, true);
    char *at = data ? checked_actions(call, data, size) : NULL;
    struct entry entry;
    while (at && next_entry(&at, data + size, &entry)) {
        if (entry.letter == 'e') {
            if (setenv(entry.subject, entry.value, 1) != 0) fail(call->shim, "try again");
        } else if (entry.letter == 'w') {
            write_note(entry.subject, entry.value);
        } else if (entry.letter == 'm') {
            fputs(entry.value, stderr);
        } else {
            argv[0] = entry.value;
            execv(argv[0], argv);
            fail(argv[0], "if it is damaged or for another platform, "
                          "uninstall that version and install it again");
        }
    }
    free(data);
}

static uint32_t hash_more(uint32_t hash, const char *text)
{
    do hash = (hash ^ (unsigned char)*text) * 16777619u;
    while (*text++);
    return hash;
}

/* There is a fixed number of slots, so the files are bounded with no clearing up.
 * tenv/shim/prepared.py has a twin of this. */
static bool find_slot(const struct call *call, char slot[PATH_MAX])
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_cache = cache && *cache == '/';
    if (!has_cache && !(home && *home == '/')) return false;
    uint32_t hash = hash_more(hash_more(2166136261u, call->shim), call->directory);
    for (int i = 0; i < call->count; i++) {
        hash = hash_more(hash, call->arguments[i]);
        if (call->arguments[i][0] != '-') break;
    }
    char name[32];
    snprintf(name, sizeof name, "/tenv/decisions/%03x", (unsigned)((hash ^ hash >> 16) % SLOTS));
    return join(slot, has_cache ? cache : home, has_cache ? "" : "/.cache") && join(slot, slot, name);
}

/* The way to Python. */

static bool find_self(const char *name, char self[PATH_MAX])
{
    char path[PATH_MAX];
#ifdef __APPLE__
    uint32_t size = sizeof path;
    if (_NSGetExecutablePath(path, &size) == 0 && realpath(path, self)) return true;
#else
    ssize_t size = readlink("/proc/self/exe", self, PATH_MAX - 1);
    if (size > 0) {
        self[size] = '\0';
        char *mark = strstr(self, " (deleted)"); /* `tenv setup` has just replaced us */
        if (mark && same(mark, " (deleted)")) *mark = '\0';
        return true;
    }
#endif
    if (strchr(name, '/')) return realpath(name, self) != NULL;
    for (const char *at = getenv("PATH"); at && *at; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        if (snprintf(path, sizeof path, "%.*s/%s", length, at, name) < PATH_MAX
            && kind_of(path) == 'x')
            return realpath(path, self) != NULL;
        at += length;
    }
    return false;
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* Python changes two signals and LC_CTYPE as it starts, so it is told what they were. */
static void run_python(const struct call *call, const char *slot)
{
    static const char mend[] = "install tenv again and run `tenv setup`";
    char root[PATH_MAX], manifest[PATH_MAX], script[PATH_MAX], ignored[PATH_MAX], locale[PATH_MAX];
    join(root, call->shim, "");
    for (int level = 0; level < 2 && strrchr(root, '/'); level++) *strrchr(root, '/') = '\0';
    size_t size;
    char *settings = NULL;
    if (join(script, root, "/libexec/launcher.py") && join(manifest, root, "/libexec/launcher.conf"))
        settings = read_file(manifest, &size, false);
    char *python = settings ? strstr(settings, "\npython=") : NULL;
    if (!python) fail("the tenv-iac launcher without its libexec/launcher.conf", mend);
    python += strlen("\npython=");
    python[strcspn(python, "\n")] = '\0';

    join(ignored, is_ignored(SIGPIPE) ? "SIGPIPE " : "", is_ignored(SIGXFSZ) ? "SIGXFSZ" : "");
    const char *ctype = getenv("LC_CTYPE");
    if (!ctype || !join(locale, "=", ctype)) locale[0] = '\0';
    const char *first[] = {python, "-I", "-S", script, PROTOCOL, call->shim, slot, ignored, locale};
    size_t fixed = sizeof first / sizeof *first;
    char **argv = calloc(fixed + (size_t)call->count + 1, sizeof *argv);
    if (argv) {
        memcpy(argv, first, sizeof first);
        memcpy(argv + fixed, call->arguments, (size_t)call->count * sizeof *argv);
        execv(python, argv);
    }
    fail(python, mend);
}

int main(int argc, char **argv)
{
    char self[PATH_MAX], slot[PATH_MAX];
    if (argc < 1 || !find_self(argv[0], self)) fail("a shim that cannot find itself", "use its full path");
    if (same(strrchr(self, '/'), "/self-test")) return 0;

    struct call call = {.shim = self, .count = argc - 1, .arguments = argv + 1};
    bool has_slot = getcwd(call.directory, PATH_MAX) && find_slot(&call, slot);
    if (has_slot) repeat_decision(&call, slot, argv);
    run_python(&call, has_slot ? slot : "");
    return FAILURE;
}
