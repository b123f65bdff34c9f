// Preloaded, it appends a line to $ALLOCATION_LOG for each allocation or lock on a thread named as an lcore.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static __thread __attribute__((tls_model("initial-exec"))) int log_fd = -1;

static void note(const char* line) {
  if (log_fd >= 0 && write(log_fd, line, strlen(line)) < 0) abort();
}

// NOLINTBEGIN(bugprone-reserved-identifier): the C library's own entry points.
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* old, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

void* malloc(size_t size) {
  note("malloc\n");
  return __libc_malloc(size);
}

void* calloc(size_t count, size_t size) {
  note("calloc\n");
  return __libc_calloc(count, size);
}

void* realloc(void* old, size_t size) {
  note("realloc\n");
  return __libc_realloc(old, size);
}

void* aligned_alloc(size_t alignment, size_t size) {
  note("aligned_alloc\n");
  return __libc_memalign(alignment, size);
}

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  static int (*real)(pthread_mutex_t*);
  if (real == NULL) real = dlsym(RTLD_NEXT, "pthread_mutex_lock");
  note("lock\n");
  return real(mutex);
}

int pthread_setname_np(pthread_t thread, const char* name) {
  int (*real)(pthread_t, const char*) = dlsym(RTLD_NEXT, "pthread_setname_np");
  const char* path = getenv("ALLOCATION_LOG");
  const int result = real(thread, name);
  if (path != NULL && strncmp(name, "lcore-cpu", 9) == 0) {
    log_fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    free(strdup("watching"));  // Shows that an allocation on this thread would be seen.
  }
  return result;
}
