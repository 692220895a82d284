/* The start, and the way to Python where no saved decision holds. */
#include "launcher.h"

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
