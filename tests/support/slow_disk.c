// Preloaded, it makes fdatasync hang for as long as the file named by SLOW_DISK exists.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fd) {
  while (access(getenv("SLOW_DISK"), F_OK) == 0) usleep(1000);
  return (int)syscall(SYS_fdatasync, fd);
}
