// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What a new connection does before it carries callers' works. Both sides prove that they have the
 * key, and the node is asked to linger. If there was an earlier connection, its files are opened
 * again, and a RECOVER asks the node how it ended.
 */
#include <openssl/crypto.h>
#include <sys/random.h>

#include "link_parts.h"
#include "locks.h"
#include "path.h"

/* How long a node lingers that does not know the LINGER request. */
#define FIXED_LINGER_MS		10000

static bool names_last_export(const struct link *link, const struct work_list *list)
{
	const struct work *work;

	for (work = TAILQ_FIRST(list); work; work = TAILQ_NEXT(work, entry)) {
		struct control_string export;

		if (work->type != WORK_CALL || !work->call->request.path.len)
			continue;
		export = path_export(work->call->request.path.data);
		if (export.len && export.len == strlen(link->last_export) &&
		    !memcmp(export.data, link->last_export, export.len))
			return true;
	}
	return false;
}

static int export_checked(struct link *link, struct flashnet_file *unused, struct call *call)
{
	link->export_missing |= call->reply.status == FLASHNET_ERR_NO_EXPORT;
	return 0;
}

/*
 * After a reboot, a node may listen before its exports are back. A call on a path should then wait
 * for its export, as an open file does, but not if the name is just mistyped. So only the export in
 * which a call last succeeded is waited for.
 */
static int check_last_export(struct link *link)
{
	struct call *call;

	if (!names_last_export(link, &link->in_doubt) && !names_last_export(link, &link->pending) &&
	    !(link->session->attended && *link->last_export))
		return 0;
	call = errand_add(link, NULL, FLASHNET_OP_STAT);
	if (!call)
		return fail_no_memory();
	call->request.path = path_string(link->last_export);
	call->replied = export_checked;
	return 0;
}

static int recovered(struct link *link, struct flashnet_file *unused, struct call *call)
{
	bool remembered = call->reply.status == FLASHNET_OK;

	if (!remembered && call->reply.status != FLASHNET_ERR_NO_CONNECTION)
		return fail(control_status_to_errno(call->reply.status), "cannot recover: %s",
			    control_status_text(call->reply.status));
	/* A node that has just restarted may listen before it has all its exports back. */
	if (!remembered && (link->secret_refused || link->export_missing))
		return fail(-ESTALE, "the export has not come back");
	if (link->secret_refused)
		return fail_status(FLASHNET_ERR_BAD_SECRET);

	link_replay(link, remembered ? &call->reply.outcome : NULL);
	locks_fence_unopened(link);
	link->state = LINK_READY;
	if (TAILQ_EMPTY(&link->pending))
		link->give_up_at = NEVER;
	link->stray_serial = 0;
	link->left_files = false;
	link->gave_up = false;
	return 0;
}

static struct call *add_recover(struct link *link, u32 serial)
{
	struct call *call = errand_add(link, NULL, FLASHNET_OP_RECOVER);

	if (call)
		call->request.serial = serial;
	return call;
}

static int recover(struct link *link)
{
	struct flashnet_file *file;
	struct call *call;
	int err;

	/* Ask first, since this connection may soon be the only one that holds a file. */
	err = link_ask_to_linger(link);
	if (err)
		return err;
	if (!link->doubt_serial) {
		link->state = LINK_READY;
		return 0;
	}

	/*
	 * Reopen the files before RECOVER closes the lost connection's handles. A temporary or
	 * removed file exists only as long as some handle holds it.
	 */
	for (file = LIST_FIRST(&link->session->files); file; file = LIST_NEXT(file, entry)) {
		if (!file_on(file, link)->wanted || link->secret_refused)
			continue;
		err = link_reopen(link, file);
		if (err)
			return err;
	}

	err = check_last_export(link);
	if (err)
		return err;
	if (link->stray_serial && !add_recover(link, link->stray_serial))
		return fail_no_memory();
	call = add_recover(link, link->doubt_serial);
	if (!call)
		return fail_no_memory();
	call->replied = recovered;
	return 0;
}

static int prove(const struct link *link, const char *label, const u8 *nonce, u8 *proof)
{
	u8 challenge[CONTROL_CHALLENGE_SIZE];

	control_challenge(challenge, label, link->nonce, nonce);
	if (credential_sign(&link->credential, challenge, sizeof(challenge), proof))
		return fail(-EIO, "OpenSSL cannot compute HMAC-SHA256");
	return 0;
}

static int authenticated(struct link *link, struct flashnet_file *unused, struct call *call)
{
	u8 expected[FLASHNET_PROOF_SIZE];
	int err;

	if (call->reply.status == FLASHNET_ERR_BAD_SECRET && link->doubt_serial) {
		link->secret_refused = true;
		return recover(link);
	}
	if (call->reply.status == FLASHNET_ERR_NEEDS_TLS && !link->session->transport->can_encrypt)
		return fail(-EKEYREJECTED, "%s, which transport %s cannot make (use transport tcp)",
			    control_status_text(call->reply.status),
			    link->session->transport->name);
	if (call->reply.status != FLASHNET_OK)
		return fail_status(call->reply.status);

	err = prove(link, FLASHNET_LABEL_SERVER, call->request.nonce, expected);
	if (err)
		return err;
	if (CRYPTO_memcmp(expected, call->reply.proof, sizeof(expected)))
		return fail(-EKEYREJECTED, "the node failed to prove that it has the secret");
	return recover(link);
}

int link_greet(struct link *link)
{
	const struct credential *credential = &link->credential;
	struct call *call;

	link->linger_ms = FIXED_LINGER_MS;
	if (!credential->key_len)
		return recover(link);
	if (credential->grant_len && !(link->features & FLASHNET_FEATURE_GRANTS))
		return fail(-EKEYREJECTED, NODE_LACKS "take grants");

	call = errand_add(link, NULL, FLASHNET_OP_AUTH);
	if (!call)
		return fail_no_memory();
	call->replied = authenticated;
	if (credential->grant_len) {
		call->request.flags = FLASHNET_LONG | FLASHNET_AUTH_GRANT;
		call->request.data.data = (const char *)credential->grant;
		call->request.data.len = credential->grant_len;
	}
	if (getrandom(call->request.nonce, FLASHNET_NONCE_SIZE, 0) != FLASHNET_NONCE_SIZE)
		return fail_errno("getrandom");
	return prove(link, FLASHNET_LABEL_CLIENT, call->request.nonce, call->request.proof);
}
