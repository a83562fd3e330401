// SPDX-License-Identifier: GPL-2.0-only
/* Decides which requests the audit log gets, and names their files. */
#include "../conn/audit.h"
#include "ops.h"

static bool is_audited(const struct export_call *call)
{
	return call->rights.access->flags & FLASHNET_EXPORT_AUDIT;
}

static bool writes(const struct export_call *call)
{
	unsigned int traits = call->operation->traits;

	return traits & CHANGES || (traits & OPENS && call->request.flags & FLASHNET_OPEN_WRITE);
}

static bool is_refusal(enum flashnet_status status)
{
	return status == FLASHNET_ERR_ACCESS || status == FLASHNET_ERR_NOT_PERMITTED ||
	       status == FLASHNET_ERR_READ_ONLY || status == FLASHNET_ERR_OUTSIDE ||
	       status == FLASHNET_ERR_NOT_GRANTED;
}

static void note(const struct export_call *call, const struct export *export,
		 struct export_audit *audit, enum flashnet_status status)
{
	audit_note(call->conn, &(struct audit_event){
		.op = call->request.op,
		.status = status,
		.writes = writes(call),
		.of_stranger = export != call->export,
		.export = export->name,
		.path = audit->path,
		.other_path = audit->other_path,
	});
}

static char *spell_route(struct export_call *call, const struct export_route *route)
{
	const struct export_rights administrator = { .access = call->rights.access };
	struct export_view view;
	struct dentry *start;
	char *path;

	if (!route->start_id)
		return audit_spell(call->export, route->start, &route->path);
	start = ERR_PTR(export_view_open(&view, call->export, &administrator)) ?:
		export_find_directory(&view, route->start_id);
	export_view_close(&view);
	if (IS_ERR(start))
		return kasprintf(GFP_KERNEL, "/.../%s", route->path.name);
	path = audit_spell(call->export, start, &route->path);
	dput(start);
	return path;
}

static char *spell_handle(struct export_handle *handle)
{
	char *path;

	if (!handle || !export_enter(handle->export))
		return NULL;
	path = audit_spell(handle->export, file_dentry(handle->file), NULL);
	export_leave(handle->export);
	return path;
}

/* The source may be in another export, so its path begins with the export's name. */
static char *spell_source(struct export_call *call)
{
	struct export_handle *source = xa_load(&call->conn->handles, call->request.source);
	char *path = spell_handle(source), *whole;

	if (!path)
		return NULL;
	whole = kasprintf(GFP_KERNEL, "%s%s%s", source->export->name, *path ? "/" : "", path);
	kfree(path);
	return whole;
}

/* The files are named before the request runs, since it may move or close them. */
void export_audit_begin(struct export_call *call, unsigned int traits, struct export_audit *audit)
{
	*audit = (struct export_audit){};
	if (!is_audited(call))
		return;
	audit->path = traits & TAKES_PATH ? spell_route(call, &call->route) :
					    spell_handle(call->handle);
	if (traits & TAKES_NEW_PATH)
		audit->other_path = spell_route(call, &call->new_route);
	else if (call->request.op == FLASHNET_OP_COPY)
		audit->other_path = spell_source(call);
	else if (call->request.op == FLASHNET_OP_PUBLISH &&
		 call->request.flags & FLASHNET_PUBLISH_MOVE)
		audit->other_path = spell_handle(call->handle);
}

void export_audit_end(struct export_call *call, struct export_audit *audit, int result)
{
	enum flashnet_status status;

	if (!is_audited(call))
		return;
	status = export_status_of(result);
	if (result != CALL_LATER &&
	    (is_refusal(status) || (!status && call->operation->traits & (OPENS | CHANGES) &&
				    call->request.op != FLASHNET_OP_COMMIT)))
		note(call, call->export, audit, status);
	kfree(audit->path);
	kfree(audit->other_path);
}

/* @export does not admit the client. */
void export_audit_stranger(struct export_call *call, struct export *export,
			   const struct export_route *route, int status)
{
	struct export_audit audit = {};

	if (!is_audited(call))
		return;
	audit.path = audit_spell(export, NULL, &route->path);
	note(call, export, &audit, status);
	kfree(audit.path);
}
