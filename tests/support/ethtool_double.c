// Makes the netdevs of a sysfs tree answer as live ones do, with the statistics that the tree gives them.
//
// $ETHTOOL_DOUBLE is the tree's class/net. A netdev there has `ifindex`, and `ethtool`: its driver, then names and
// values.
#include <dirent.h>
#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static FILE* open_file(const char* netdev, const char* name) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s/%s", getenv("ETHTOOL_DOUBLE"), netdev, name);
  return fopen(path, "re");
}

static int find_name(struct ifreq* request) {
  int error = ENODEV;
  DIR* folder = opendir(getenv("ETHTOOL_DOUBLE"));
  for (const struct dirent* entry; error != 0 && (entry = readdir(folder)) != NULL;) {
    FILE* file = open_file(entry->d_name, "ifindex");
    if (file == NULL) continue;
    char index[16];
    if (fscanf(file, "%15s", index) == 1 && strtol(index, NULL, 10) == request->ifr_ifindex) {
      snprintf(request->ifr_name, IFNAMSIZ, "%.15s", entry->d_name);
      error = 0;
    }
    fclose(file);
  }
  closedir(folder);
  return error;
}

static int answer(FILE* file, void* command) {
  char name[ETH_GSTRING_LEN] = "";
  if (fscanf(file, "%31s", name) != 1) return EIO;
  const unsigned kind = *(unsigned*)command;
  if (kind == ETHTOOL_GDRVINFO) {
    memcpy(((struct ethtool_drvinfo*)command)->driver, name, sizeof name);
    return 0;
  }
  if (kind != ETHTOOL_GSSET_INFO && kind != ETHTOOL_GSTRINGS && kind != ETHTOOL_GSTATS) return EOPNOTSUPP;
  struct ethtool_gstrings* names = command;
  struct ethtool_stats* values = command;
  unsigned rows = 0;
  for (char value[24]; fscanf(file, "%31s %23s", name, value) == 2; ++rows) {
    if (kind == ETHTOOL_GSTRINGS) memcpy(names->data + (size_t)rows * sizeof name, name, sizeof name);
    if (kind == ETHTOOL_GSTATS) values->data[rows] = strtoull(value, NULL, 10);
  }
  if (kind == ETHTOOL_GSSET_INFO) ((struct ethtool_sset_info*)command)->data[0] = rows;
  if (kind == ETHTOOL_GSTRINGS) names->len = rows;
  if (kind == ETHTOOL_GSTATS) values->n_stats = rows;
  return 0;
}

static int ethtool(const struct ifreq* request) {
  FILE* file = open_file(request->ifr_name, "ethtool");
  if (file == NULL) return ENODEV;
  const int error = answer(file, request->ifr_data);
  fclose(file);
  return error;
}

int ioctl(int fd, unsigned long kind, ...) {
  va_list arguments;
  va_start(arguments, kind);
  struct ifreq* request = va_arg(arguments, void*);
  va_end(arguments);
  if (kind == SIOCGIFHWADDR) {
    memset(&request->ifr_hwaddr, 0, sizeof request->ifr_hwaddr);
    return 0;
  }
  if (kind != SIOCGIFNAME && kind != SIOCETHTOOL) return (int)syscall(SYS_ioctl, fd, kind, request);
  errno = kind == SIOCGIFNAME ? find_name(request) : ethtool(request);
  return errno == 0 ? 0 : -1;
}
