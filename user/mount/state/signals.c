// SPDX-License-Identifier: GPL-2.0-only
/* Finds out why the kernel has asked to interrupt a thread's request. */
#include <signal.h>

#include "job.h"

#define BIT_OF(signal)	BIT_ULL((signal) - 1)

/*
 * Programs get these all the time, from their children, profilers and runtimes, and do not expect
 * them to make a file's IO fail. The same goes for real-time signals.
 */
#define ROUTINE_SIGNALS	(BIT_OF(SIGCHLD) | BIT_OF(SIGCONT) | BIT_OF(SIGSTOP) | BIT_OF(SIGTSTP) | \
			 BIT_OF(SIGTTIN) | BIT_OF(SIGTTOU) | BIT_OF(SIGURG) | BIT_OF(SIGVTALRM) | \
			 BIT_OF(SIGPROF) | BIT_OF(SIGWINCH) | BIT_OF(SIGIO) | ~(BIT_ULL(31) - 1))

static u64 mask_in(const char *line, const char *label)
{
	return strncmp(line, label, strlen(label)) ? 0 : strtoull(line + strlen(label), NULL, 16);
}

bool thread_examine(pid_t thread, struct thread_state *found)
{
	char path[sizeof("/proc/2147483647/status")], line[256];
	u64 pending = 0, blocked = 0;
	bool has_memory = false;
	FILE *status;

	snprintf(path, sizeof(path), "/proc/%d/status", thread);
	status = fopen(path, "re");
	if (!status)
		return false;
	while (fgets(line, sizeof(line), status)) {
		pending |= mask_in(line, "SigPnd:") | mask_in(line, "ShdPnd:");
		blocked |= mask_in(line, "SigBlk:");
		has_memory |= !strncmp(line, "VmSize:", strlen("VmSize:"));
	}
	fclose(status);
	found->wants_to_stop = pending & ~blocked & ~ROUTINE_SIGNALS;
	/* A process gives up its memory just before it closes its files. */
	found->is_exiting = !has_memory;
	return true;
}
