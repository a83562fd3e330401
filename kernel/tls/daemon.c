// SPDX-License-Identifier: GPL-2.0-only
/*
 * Starts flashnet-tlsd, and talks to it. It ends by itself when its socket is closed, so the module
 * never has to stop it.
 */
#include <crypto/aead.h>
#include <linux/file.h>
#include <linux/kmod.h>
#include <linux/moduleparam.h>
#include <linux/net.h>
#include <linux/sched/mm.h>
#include <net/sock.h>

#include "daemon.h"

/* A daemon that takes longer is replaced. */
#define ANSWER_TIME	(15 * HZ)
/* So that clients cannot have a broken one started over and over. */
#define RETRY_TIME	HZ

static char *tlsd;
module_param(tlsd, charp, 0644);
MODULE_PARM_DESC(tlsd, "The path of flashnet-tlsd (default: in /usr/sbin or /usr/local/sbin)");

/* Guards these four, and is held from a message until its answer. */
static DEFINE_MUTEX(daemon_lock);
static struct socket *daemon;			/* holds its file */
static struct mm_struct *daemon_memory;		/* holds an mmgrab() */
static int last_error;
static unsigned long failed_at;

static void hang_up(void)
{
	lockdep_assert_held(&daemon_lock);
	if (daemon)
		sockfd_put(daemon);
	if (daemon_memory)
		mmdrop(daemon_memory);
	daemon = NULL;
	daemon_memory = NULL;
}

static int send(void *message, size_t size)
{
	struct msghdr msg = { .msg_flags = MSG_NOSIGNAL };
	struct kvec vec = { message, size };

	lockdep_assert_held(&daemon_lock);
	return min(kernel_sendmsg(daemon, &msg, &vec, 1, size), 0);
}

static int receive(struct tlsd_message *message, size_t room, u64 handshake)
{
	struct kvec vec = { message, room };
	struct msghdr msg = {};
	int size = kernel_recvmsg(daemon, &msg, &vec, 1, room, 0);

	if (size <= 0)
		return size == -EAGAIN ? -ETIMEDOUT : size ?: -EPIPE;
	if (size < TLSD_HEADER_SIZE || msg.msg_flags & MSG_TRUNC || message->handshake != handshake)
		return -EPROTO;
	return size - TLSD_HEADER_SIZE;
}

static int exchange(struct tlsd_message *message, size_t len)
{
	int result = send(message, TLSD_HEADER_SIZE + len) ?:
		     receive(message, sizeof(*message), message->handshake);

	if (result < 0)
		hang_up();
	return result;
}

static struct mm_struct *grab_memory(struct pid *pid)
{
	struct task_struct *task = get_pid_task(pid, PIDTYPE_PID);
	struct mm_struct *memory;

	if (!task)
		return NULL;
	memory = get_task_mm(task);
	put_task_struct(task);
	if (memory) {
		mmgrab(memory);
		mmput(memory);
	}
	return memory;
}

static int adopt(struct socket *socket, struct pid *pid)
{
	struct tlsd_message *hello __free(kfree) = kzalloc(sizeof(*hello), GFP_KERNEL);
	int result;

	lockdep_assert_held(&daemon_lock);
	if (!hello)
		return -ENOMEM;
	get_file(socket->file);
	daemon = socket;
	WRITE_ONCE(socket->sk->sk_rcvtimeo, ANSWER_TIME);
	WRITE_ONCE(socket->sk->sk_sndtimeo, ANSWER_TIME);
	hello->kind = TLSD_HELLO;
	hello->handshake = TLSD_VERSION;
	result = exchange(hello, 0);
	if (result < 0)
		return result;
	/* It has answered, so it is past its execve(). */
	daemon_memory = grab_memory(pid);
	if (daemon_memory)
		return 0;
	hang_up();
	return -ESRCH;
}

struct launch {
	struct file *input;
	struct pid *pid;			/* of the last process that was made; a reference */
};

/* Runs in the new process, which has no descriptor yet. */
static int prepare_process(struct subprocess_info *info, struct cred *cred)
{
	struct launch *launch = info->data;
	int fd = get_unused_fd_flags(0);

	if (fd < 0)
		return fd;
	fd_install(fd, get_file(launch->input));
	put_pid(launch->pid);
	launch->pid = get_task_pid(current, PIDTYPE_PID);
	return 0;
}

static int run_program(char *path, struct launch *launch)
{
	char *arguments[2] = { path }, *environment[1] = {};
	struct subprocess_info *info;

	info = call_usermodehelper_setup(path, arguments, environment, GFP_KERNEL,
					 prepare_process, NULL, launch);
	return info ? call_usermodehelper_exec(info, UMH_WAIT_EXEC) : -ENOMEM;
}

static int run_daemon(struct launch *launch)
{
	char *chosen __free(kfree) = NULL;
	int err;

	kernel_param_lock(THIS_MODULE);
	chosen = kstrdup(tlsd ?: "", GFP_KERNEL);
	kernel_param_unlock(THIS_MODULE);
	if (!chosen)
		return -ENOMEM;
	if (*strim(chosen))
		return run_program(strim(chosen), launch);
	err = run_program("/usr/sbin/" TLSD_PROGRAM, launch);
	return err == -ENOENT ? run_program("/usr/local/sbin/" TLSD_PROGRAM, launch) : err;
}

static struct socket *create_socket(void)
{
	struct socket *socket;
	int err = sock_create_kern(&init_net, AF_UNIX, SOCK_SEQPACKET, 0, &socket);

	err = err ?: PTR_ERR_OR_ZERO(sock_alloc_file(socket, 0, NULL));
	return err ? ERR_PTR(err) : socket;
}

static int spawn(void)
{
	struct socket *ours = create_socket(), *theirs;
	struct launch launch = {};
	int err;

	if (IS_ERR(ours))
		return PTR_ERR(ours);
	theirs = create_socket();
	err = PTR_ERR_OR_ZERO(theirs);
	if (!err) {
		launch.input = theirs->file;
		err = ours->ops->socketpair(ours, theirs) ?: run_daemon(&launch);
		/* Only once this is closed does a daemon that has died show as one. */
		__fput_sync(theirs->file);
	}
	err = err ?: adopt(ours, launch.pid);
	put_pid(launch.pid);
	sockfd_put(ours);
	return err;
}

/* Loads the modules for encrypting, so that no worker has to wait for them. */
static int load_kernel_tls(void)
{
	struct crypto_aead *cipher;

	if (!IS_ENABLED(CONFIG_TLS))
		return -ENOPKG;
	if (IS_MODULE(CONFIG_TLS))
		request_module("tcp-ulp-tls");
	cipher = crypto_alloc_aead("gcm(aes)", 0, 0);
	if (IS_ERR(cipher))
		return PTR_ERR(cipher) == -ENOENT ? -ENOPKG : PTR_ERR(cipher);
	crypto_free_aead(cipher);
	return 0;
}

static bool is_running(void)
{
	lockdep_assert_held(&daemon_lock);
	if (daemon && READ_ONCE(daemon->sk->sk_shutdown))
		hang_up();
	return daemon;
}

static int note_outcome(int err)
{
	lockdep_assert_held(&daemon_lock);
	WRITE_ONCE(last_error, err);
	failed_at = jiffies;
	return err;
}

static int start(void)
{
	int err;

	lockdep_assert_held(&daemon_lock);
	if (last_error && time_in_range(jiffies, failed_at, failed_at + RETRY_TIME))
		return last_error;
	err = note_outcome(load_kernel_tls() ?: spawn());
	if (err == -ENOPKG)
		pr_err_ratelimited("cannot encrypt: the kernel lacks TLS or AES-GCM\n");
	else if (err)
		pr_err_ratelimited("cannot encrypt: " TLSD_PROGRAM " does not start (%pe)\n",
				   ERR_PTR(err));
	return err;
}

int tlsd_call(struct tlsd_message *message, size_t len, struct mm_struct **memory)
{
	int result;

	guard(mutex)(&daemon_lock);
	result = is_running() ? 0 : start();
	if (result)
		return result;
	result = exchange(message, len);
	if (result < 0)
		return note_outcome(result);
	if (message->kind == TLSD_DONE && !*memory) {
		mmgrab(daemon_memory);
		*memory = daemon_memory;
	}
	return result;
}

void tlsd_forget(u64 handshake)
{
	struct tlsd_message *message __free(kfree) = kzalloc(sizeof(*message), GFP_KERNEL);

	guard(mutex)(&daemon_lock);
	if (!is_running())
		return;
	if (message) {
		message->kind = TLSD_FORGET;
		message->handshake = handshake;
	}
	/* A new daemon has forgotten it too. */
	if (!message || send(message, TLSD_HEADER_SIZE))
		hang_up();
}

static int start_or_adopt(struct socket *socket, struct pid *pid)
{
	int err = mutex_lock_killable(&daemon_lock);

	if (err)
		return err;
	if (!is_running())
		err = note_outcome(load_kernel_tls() ?: socket ? adopt(socket, pid) : spawn());
	mutex_unlock(&daemon_lock);
	return err;
}

int tls_server_provide_daemon(int fd, pid_t number)
{
	struct socket *socket;
	struct pid *pid;
	int err;

	if (fd < 0)
		return start_or_adopt(NULL, NULL);
	socket = sockfd_lookup(fd, &err);
	if (!socket)
		return err;
	pid = find_get_pid(number);
	if (pid && socket->sk->sk_family == AF_UNIX && socket->type == SOCK_SEQPACKET)
		err = start_or_adopt(socket, pid);
	else
		err = -EINVAL;
	put_pid(pid);
	sockfd_put(socket);
	return err;
}

int tlsd_error(void)
{
	return READ_ONCE(last_error);
}

void tlsd_stop(void)
{
	guard(mutex)(&daemon_lock);
	hang_up();
}
