/* Finding a saved decision, and carrying it out. */
#include "launcher.h"

#define SLOTS 4096u
#define CHECKSUM_DIGITS 10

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
void repeat_decision(const struct call *call, const char *slot, char **argv)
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
bool find_slot(const struct call *call, bool for_any_word, char slot[PATH_MAX])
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
