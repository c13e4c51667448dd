// A plugin for QEMU 7.2 that counts instructions, and prints the count when the program closes the
// file descriptor MARK. Debian has no header for plugins, so their interface is declared here.
#include <inttypes.h>
#include <stdio.h>

#define MARK 987654321

typedef void OnBlock(unsigned cpu, void* data);
typedef void OnTranslation(uint64_t plugin, void* block);
typedef void OnSystemCall(uint64_t plugin, unsigned cpu, int64_t number, uint64_t first_argument);

size_t qemu_plugin_tb_n_insns(const void* block);
void qemu_plugin_register_vcpu_tb_exec_cb(void* block, OnBlock*, int flags, void* data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, OnTranslation*);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, OnSystemCall*);

int qemu_plugin_version = 1;
static _Thread_local uint64_t count;

static void add(unsigned cpu, void* size) { count += (uintptr_t)size; }

static void watch(uint64_t plugin, void* block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, add, 0, (void*)qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t plugin, unsigned cpu, int64_t number, uint64_t first_argument) {
    if (first_argument == MARK) dprintf(1, "%" PRIu64 "\n", count);
}

int qemu_plugin_install(uint64_t plugin, const void* info, int argc, char** argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, watch);
    qemu_plugin_register_vcpu_syscall_cb(plugin, report);
    return 0;
}
