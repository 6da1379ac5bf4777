#ifndef ONSET_CORE_FILES_H
#define ONSET_CORE_FILES_H

#include <stddef.h>

// Replaces a file so that a crash or a full disk leaves either the old contents or the new. Follows
// a link, keeps permissions, and writes straight to a device or pipe. Returns 0 or an errno value.
int onset_replace_file(const char *path, const char *bytes, size_t size);

#endif
