// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
// Gives the emulated ConnectX what SR-IOV needs and QEMU's proxy lacks: configuration space past 256 bytes, and
// functions that QEMU does not know of. Those accesses go through two registers of the card's first function.
// For the guest only. The numbers are those of connectx/pci.py.
#include <linux/module.h>
#include <linux/pci.h>

enum { CARD_SLOT = 0x06, FIRST_VF_SLOT = 0x10, LAST_VF_SLOT = 0x11 };
enum { WINDOW_ADDRESS = 0xf0, WINDOW_DATA = 0xf4, VF_BAR = PCI_CFG_SPACE_SIZE + PCI_SRIOV_BAR };

static struct pci_ops* direct;
static DEFINE_RAW_SPINLOCK(window_lock);

static bool needs_window(unsigned int devfn, int where) {
  if (PCI_SLOT(devfn) == CARD_SLOT) return where >= PCI_CFG_SPACE_SIZE;
  return PCI_SLOT(devfn) >= FIRST_VF_SLOT && PCI_SLOT(devfn) <= LAST_VF_SLOT;
}

static int through_window(struct pci_bus* bus, unsigned int devfn, int where, int size, u32* value, bool write) {
  const unsigned int card = PCI_DEVFN(CARD_SLOT, 0);
  unsigned long flags;
  int result;

  raw_spin_lock_irqsave(&window_lock, flags);
  direct->write(bus, card, WINDOW_ADDRESS, 4, devfn << 16 | where);
  if (write)
    result = direct->write(bus, card, WINDOW_DATA, size, *value);
  else
    result = direct->read(bus, card, WINDOW_DATA, size, value);
  raw_spin_unlock_irqrestore(&window_lock, flags);
  return result;
}

static int read_config(struct pci_bus* bus, unsigned int devfn, int where, int size, u32* value) {
  if (!needs_window(devfn, where)) return direct->read(bus, devfn, where, size, value);
  return through_window(bus, devfn, where, size, value, false);
}

static int write_config(struct pci_bus* bus, unsigned int devfn, int where, int size, u32 value) {
  if (!needs_window(devfn, where)) return direct->write(bus, devfn, where, size, value);
  // QEMU forwards the VFs' memory as BAR 2 of their PF, which the card hides from the guest.
  if (where == VF_BAR) direct->write(bus, devfn, PCI_BASE_ADDRESS_2, size, value);
  return through_window(bus, devfn, where, size, &value, true);
}

static struct pci_ops windowed = {.read = read_config, .write = write_config};

static int __init config_window_init(void) {
  struct pci_bus* bus = pci_find_bus(0, 0);

  if (!bus) return -ENODEV;
  direct = bus->ops;
  pci_bus_set_ops(bus, &windowed);
  return 0;
}
module_init(config_window_init);

MODULE_DESCRIPTION("Extended configuration space for rdmascope's emulated ConnectX");
MODULE_LICENSE("Dual BSD/GPL");
