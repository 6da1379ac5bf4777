#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_all(int file, const char *bytes, size_t size) {
    while (size > 0) {
        ssize_t written = write(file, bytes, size);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return errno;
        bytes += written;
        size -= (size_t)written;
    }
    return 0;
}

static int write_in_place(const char *path, const char *bytes, size_t size) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0) return errno;
    int error = write_all(file, bytes, size);
    close(file);
    return error;
}

int onset_replace_file(const char *path, const char *bytes, size_t size) {
    struct stat old;
    char target[PATH_MAX], draft[PATH_MAX];
    int exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) return write_in_place(path, bytes, size);
    if (exists && (access(path, W_OK) != 0 || !realpath(path, target))) return errno;
    if (exists) path = target;

    uint32_t unique;
    if (getentropy(&unique, sizeof unique) != 0) return errno;
    if (snprintf(draft, sizeof draft, "%s.%08" PRIx32 "~", path, unique) >= (int)sizeof draft)
        return ENAMETOOLONG;
    mode_t mode = exists ? old.st_mode & 0777 : 0666;
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0) return errno;

    int error = write_all(file, bytes, size);
    if (!error && exists && fchmod(file, mode) != 0) error = errno;
    if (!error && fsync(file) != 0) error = errno;
    if (close(file) != 0 && !error) error = errno;
    if (!error && rename(draft, path) != 0) error = errno;
    if (error) unlink(draft);
    return error;
}
