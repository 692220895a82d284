/* Checks, one for each kind of thing that the resolver can look at. */
#include "launcher.h"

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

bool entry_holds(const struct call *call, struct entry entry)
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
