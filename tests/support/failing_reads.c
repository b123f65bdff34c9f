// Preloaded, it makes plain files fail as sysfs attributes can. A file that holds "!22" gives errno 22, and one that
// holds "!block" does not return until it is changed. Each failure appends a line to $FAILING_READS_LOG, as a driver's
// would to the kernel's log.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void log_failure(void) {
  const char* path = getenv("FAILING_READS_LOG");
  const int log = path != NULL ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
  if (log < 0) return;
  if (write(log, "failed\n", 7) != 7) abort();
  close(log);
}

ssize_t pread64(int fd, void* buffer, size_t count, off64_t offset) {
  const char* text = buffer;
  for (int logged = 0;; logged = 1) {
    const ssize_t size = syscall(SYS_pread64, fd, buffer, count, offset);
    if (offset != 0 || size < 3 || text[0] != '!' || memchr(text, '\n', size) == NULL) return size;
    if (!logged) log_failure();
    if (text[1] != 'b') {
      errno = (int)strtol(text + 1, NULL, 10);
      return -1;
    }
    usleep(20000);
  }
}
