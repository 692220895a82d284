/* Strings, files and failing. */
#include "launcher.h"

#define LARGEST_DECISION (1024 * 1024)
#define CHECKSUM_MODULUS 4294967291u

bool is_number(const char *text, long long number)
{
    char *end;
    return strtoll(text, &end, 10) == number && end != text && *end == '\0';
}

bool join(char out[PATH_MAX], const char *first, const char *second)
{
    size_t length = strlen(first), rest = strlen(second) + 1;
    if (length + rest > PATH_MAX) return false;
    memmove(out, first, length);
    memcpy(out + length, second, rest);
    return true;
}

/* A regular file's bytes, with a NUL added. A private one is ours, and only we can write it. */
char *read_file(const char *path, size_t *size, bool must_be_private)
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

char kind_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) return '-';
    if (S_ISREG(status.st_mode)) return status.st_mode & 0111 ? 'x' : 'f';
    return S_ISDIR(status.st_mode) ? 'd' : '?';
}

long long checksum_of(const char *data, size_t size)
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

/* As in tenv/shim/main.py. */
static int failure_status(void)
{
    const char *text = getenv("TENV_FAILURE_STATUS");
    if (!text || *text == '0' || strlen(text) > 3 || text[strspn(text, "0123456789")]) return FAILURE;
    int status = atoi(text);
    return status > 0 && status < 256 ? status : FAILURE;
}

void fail(const char *program, const char *next_step)
{
    fprintf(stderr, "tenv: cannot run %s (%s); %s\n", program, strerror(errno), next_step);
    exit(failure_status());
}
