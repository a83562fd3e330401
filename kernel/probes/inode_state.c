// SPDX-License-Identifier: GPL-2.0-only
/* Probes inode.i_state */
#include <linux/fs.h>

#ifdef HAVE_INODE_STATE_ACCESSORS
PRESENT(inode_state_read_once);
PRESENT(inode_state_clear);
#endif

#ifdef HAVE_INODE_STATE_PLAIN
ABSENT(inode_state_read_once);
PRESENT(((struct inode *)NULL)->i_state & I_NEW);
#endif
