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

/* `subject` is an index, ":" and phrases such as "plan|state list". This cuts it up. */
static bool starts_with_a_phrase(const struct call *call, char *subject)
{
    char *phrases;
    long index = strtol(subject, &phrases, 10);
    if (index < 0 || index >= call->count || *phrases++ != ':') return false;
    for (char *first = strtok(phrases, "|"); first; first = strtok(NULL, "|")) {
        char *second = strchr(first, ' ');
        if (second) *second++ = '\0';
        if (same(first, call->arguments[index])
            && (!second || (index + 1 < call->count && same(second, call->arguments[index + 1]))))
            return true;
    }
    return false;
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

/* `subject` is a text, "=" and the path. This cuts it up. */
static bool containing_holds(char *subject, const char *expected)
{
    char *path = strchr(subject, '=');
    if (!path) return false;
    *path++ = '\0';
    size_t size;
    char *data = read_file(path, &size, false);
    bool holds = data ? strlen(data) == size && is_number(expected, strstr(data, subject) != NULL)
                      : is_absent(path) && same(expected, "0");
    free(data);
    return holds;
}

/* `subject` is the index of the first argument to look at, ":" and a directory. */
static bool path_argument_holds(const struct call *call, char *subject, const char *expected)
{
    char *directory, path[PATH_MAX];
    struct stat status;
    long first = strtol(subject, &directory, 10);
    if (first < 0 || *directory++ != ':') return false;
    for (long i = first; i < call->count; i++) {
        const char *name = call->arguments[i];
        if (!*name || strlen(name) >= PATH_MAX) continue;
        if (!(join(path, *name == '/' ? "" : directory, "/") && join(path, path, name))) return false;
        if (lstat(path, &status) == 0) return false; /* which is never saved */
    }
    return same(expected, "0");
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
    case 'M': return is_number(entry.value, starts_with_a_phrase(call, entry.subject));
    case 'J': return path_argument_holds(call, entry.subject, entry.value);
    case 'W': return same(call->directory, entry.value);
    case 'R': return same(realpath(entry.subject, path) ? path : "", entry.value);
    case 'N': return is_absent(entry.subject);
    case 'K': return kind_of(entry.subject) == *entry.value;
    case 'F': return stamp_holds(entry.subject, entry.value);
    case 'Q': return containing_holds(entry.subject, entry.value);
    case 'Z': return bytes_hold(entry.subject, entry.value);
    case 'L': return listing_holds(entry.subject, entry.value);
    case 'D': return is_number(entry.value, discards_output());
    case 'Y': return is_number(entry.value, getuid());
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

/* Where the actions of the first answer that holds start. A check counts for all that follows
 * it, unless it stands between an answer's 'b' and its 'x'. */
static char *checked_actions(const struct call *call, char *data, size_t size)
{
    if (size <= CHECKSUM_DIGITS || *data != 'H') return NULL;
    const char *end = data + size - CHECKSUM_DIGITS;
    if (!is_number(end, checksum_of(data, size - CHECKSUM_DIGITS))) return NULL;
    char *actions = NULL;
    bool is_own = false, is_passed_over = false;
    struct entry entry = {0};
    for (char *at = data, *start = at; next_entry(&at, end, &entry); start = at) {
        if (is_passed_over) {
            is_own = is_passed_over = entry.letter != 'x';
        } else if (entry.letter && strchr("aemwx", entry.letter)) {
            if (!actions) actions = start;
            if (entry.letter == 'x') return actions;
        } else if (actions) {
            return NULL;
        } else if (entry.letter == 'b') {
            is_own = true;
        } else if (!entry_holds(call, entry)) {
            if (!is_own) return NULL;
            is_passed_over = true;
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
    size_t old_size;
    char *old = read_file(path, &old_size, false);
    bool is_there = old && old_size == strlen(content) && same(old, content);
    free(old);
    if (is_there) return;
    int file = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    if (file < 0) return;
    ssize_t size = write(file, content, strlen(content));
    if (size > 0 && ftruncate(file, size) != 0) unlink(path);
    close(file);
}

/* As after a write to a full disk, or during another process's write. */
static bool ends_in_a_fragment(const char *path, int log)
{
    struct stat status;
    if (fstat(log, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) return false;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return false; /* it may only be written */
    char last = '\0';
    bool is_whole = pread(file, &last, 1, status.st_size - 1) == 1 && last == '\n';
    close(file);
    return !is_whole;
}

/* The audit log's line, with the time filled in, in one write. As in tenv/shim/audit.py. */
static bool append_line(const char *path, const char *pattern)
{
    char line[4 * PATH_MAX];
    struct tm utc;
    time_t now = time(NULL);
    size_t size = gmtime_r(&now, &utc) ? strftime(line, sizeof line, pattern, &utc) : 0;
    int log = size ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666) : -1;
    if (log < 0) return false;
    void (*on_pipe)(int) = signal(SIGPIPE, SIG_IGN), (*on_limit)(int) = signal(SIGXFSZ, SIG_IGN);
    bool is_written = fcntl(log, F_SETFL, O_APPEND) == 0 && !ends_in_a_fragment(path, log)
                      && write(log, line, size) == (ssize_t)size;
    signal(SIGPIPE, on_pipe);
    signal(SIGXFSZ, on_limit);
    return close(log) == 0 && is_written;
}

/* Returns only where the saved decision cannot be used. */
static void repeat_decision(const struct call *call, const char *slot, char **argv)
{
    size_t size;
    char *data = read_file(slot, &size, true);
    char *at = data ? checked_actions(call, data, size) : NULL;
    struct entry entry;
    while (at && next_entry(&at, data + size, &entry)) {
        if (entry.letter == 'a') { /* it comes first, so Python can start over and say what failed */
            if (!append_line(entry.subject, entry.value)) break;
        } else if (entry.letter == 'e') {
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

/* There is a fixed number of slots, so the files are bounded with no clearing up. A slot is for a
 * shim, a directory, the leading options and a word. tenv/shim/saved.py has a twin of this. */
static bool find_slot(const struct call *call, bool for_any_word, char slot[PATH_MAX])
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool has_cache = cache && *cache == '/';
    if (!has_cache && !(home && *home == '/')) return false;
    uint32_t hash = hash_more(hash_more(2166136261u, call->shim), call->directory);
    int i = 0;
    while (i < call->count && call->arguments[i][0] == '-') hash = hash_more(hash, call->arguments[i++]);
    if (for_any_word || i < call->count) hash = hash_more(hash, for_any_word ? "" : call->arguments[i]);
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
    bool has_slot = getcwd(call.directory, PATH_MAX) && find_slot(&call, true, slot);
    if (has_slot) repeat_decision(&call, slot, argv);
    if (has_slot && find_slot(&call, false, slot)) repeat_decision(&call, slot, argv);
    run_python(&call, has_slot ? slot : "");
    return FAILURE;
}
